//! How bits stand for numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Unsigned,
    /// Two's complement.
    Signed,
    /// Four bits a digit; the leading digit may have fewer.
    Bcd,
    Float32,
    Float64,
    Mil1750a32,
    Mil1750a48,
    Enumeration,
    Flag,
}

impl Encoding {
    /// The fewest and the most bits.
    pub(crate) fn widths(self) -> (u32, u32) {
        match self {
            Self::Unsigned | Self::Enumeration => (1, 63),
            Self::Signed => (2, 64),
            Self::Bcd => (1, 64),
            Self::Float32 | Self::Mil1750a32 => (32, 32),
            Self::Mil1750a48 => (48, 48),
            Self::Float64 => (64, 64),
            Self::Flag => (1, 1),
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64 | Self::Mil1750a32 | Self::Mil1750a48)
    }

    /// The least and the greatest whole number in `width` bits.
    pub(crate) fn whole_range(self, width: u32) -> (i64, i64) {
        match self {
            Self::Signed => (i64::MIN >> (64 - width), i64::MAX >> (64 - width)),
            Self::Bcd => (0, (1 << (width % 4)) * 10_i64.pow(width / 4) - 1),
            _ => (0, mask(width) as i64),
        }
    }

    /// The least and the greatest finite number in `width` bits.
    pub(crate) fn range(self, width: u32) -> (f64, f64) {
        match self {
            Self::Float32 => (f32::MIN.into(), f32::MAX.into()),
            Self::Float64 => (f64::MIN, f64::MAX),
            Self::Mil1750a32 => (from_1750a(0x8000_007F_0000), from_1750a(0x7FFF_FF7F_0000)),
            Self::Mil1750a48 => (from_1750a(0x8000_007F_0000), from_1750a(0x7FFF_FF7F_FFFF)),
            _ => {
                let (least, greatest) = self.whole_range(width);
                (least as f64, greatest as f64)
            }
        }
    }

    /// None for a decimal digit above 9.
    #[inline]
    pub(crate) fn whole(self, bits: u64, width: u32) -> Option<i64> {
        match self {
            Self::Signed => Some(((bits << (64 - width)) as i64) >> (64 - width)),
            Self::Bcd => (0..width.div_ceil(4)).rev().try_fold(0, |number, place| {
                let digit = (bits >> (4 * place) & 15) as i64;
                (digit <= 9).then_some(10 * number + digit)
            }),
            _ => Some(bits as i64),
        }
    }

    #[inline]
    pub(crate) fn number(self, bits: u64, width: u32) -> Option<f64> {
        Some(match self {
            Self::Float32 => f32::from_bits(bits as u32).into(),
            Self::Float64 => f64::from_bits(bits),
            Self::Mil1750a32 => from_1750a(bits << 16),
            Self::Mil1750a48 => from_1750a(bits),
            _ => self.whole(bits, width)? as f64,
        })
    }

    pub(crate) fn bits_of_whole(self, number: i64, width: u32) -> Option<u64> {
        let (least, greatest) = self.whole_range(width);
        (least..=greatest).contains(&number).then(|| match self {
            Self::Bcd => (0..16).map(|place| (number as u64 / 10_u64.pow(place) % 10) << (4 * place)).sum(),
            _ => number as u64 & mask(width),
        })
    }

    /// The bits of the nearest number, unless `number` is beyond the range.
    pub(crate) fn bits_of(self, number: f64, width: u32) -> Option<u64> {
        match self {
            Self::Float32 => {
                let single = number as f32;
                (single.is_finite() == number.is_finite()).then_some(single.to_bits().into())
            }
            Self::Float64 => Some(number.to_bits()),
            Self::Mil1750a32 => to_1750a(number, 24).map(|bits| bits >> 16),
            Self::Mil1750a48 => to_1750a(number, 40),
            _ if number.is_nan() => None,
            _ => self.bits_of_whole(i64::try_from(number.round() as i128).ok()?, width),
        }
    }
}

#[inline]
pub(crate) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

#[inline]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The 48-bit form: 24 bits of a two's complement fraction, the exponent, and 16 more of the fraction.
#[inline]
fn from_1750a(bits: u64) -> f64 {
    let fraction = ((bits << 16) as i64 >> 40 << 16) | (bits & 0xFFFF) as i64;
    fraction as f64 * power_of_two(i32::from((bits >> 16) as i8) - 39)
}

/// The normalised 48-bit form, rounded to a fraction of `precision` bits. What is too small becomes zero.
fn to_1750a(number: f64, precision: i32) -> Option<u64> {
    let one = 1_i64 << (precision - 1);
    let mut exponent = (number.to_bits() >> 52 & 0x7FF) as i32 - 1022;
    match exponent {
        ..-129 => return Some(0),
        129.. => return None,
        _ => {}
    }
    let mut fraction = (number * power_of_two(precision - 1 - exponent)).round() as i64;
    // A normalised fraction lies in [0.5, 1) or [-1, -0.5).
    if fraction == one {
        (fraction, exponent) = (one / 2, exponent + 1);
    } else if fraction == -one / 2 {
        (fraction, exponent) = (-one, exponent - 1);
    }
    let fraction = (fraction << (40 - precision)) as u64 & mask(40);
    match i8::try_from(exponent) {
        Ok(exponent) => Some(fraction >> 16 << 24 | u64::from(exponent as u8) << 16 | fraction & 0xFFFF),
        Err(_) => (exponent < 0).then_some(0),
    }
}
