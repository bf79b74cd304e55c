! A device in the LEON3's map. A read gives its offset plus a base; a write sets the base, and interrupts.
module card
  use flatsat
  implicit none

  type, bind(c) :: registers
    integer(c_int64_t) :: base
    integer(c_int32_t) :: done
    integer(c_int16_t) :: halves(2)
    character(kind=c_char) :: mode(8)
  end type

contains

  subroutine read_register(m, s) bind(c, name="")
    type(fs_model) :: m
    type(registers) :: s
    integer(c_int64_t) :: offset
    call fs_argument(m, offset)
    call fs_reply(m, s%base + offset)
  end subroutine

  subroutine write_register(m, s) bind(c, name="")
    type(fs_model) :: m
    type(registers) :: s
    integer(c_int64_t) :: both
    call fs_argument(m, both)
    s%base = ibits(both, 32, 32) + ibits(both, 0, 32)
    s%halves = [1_c_int16_t, int(ibits(both, 32, 8), c_int16_t)]
    call fs_set_text(s%mode, "written")
    call fs_log(m, FS_INFORMATION, "a register was written")
    call fs_call(m, s%done)
  end subroutine

  subroutine build(m) bind(c, name="flatsat_build")
    type(fs_model) :: m
    type(registers), pointer :: s
    type(registers) :: sample
    call c_f_pointer(fs_state(m, c_sizeof(sample)), s)
    s%base = 1000
    call fs_field(m, "mode", "", s%mode)
    call fs_field(m, "halves", "", s%halves)
    call fs_routine(m, "read", FS_INT, FS_INT, read_register)
    call fs_routine(m, "write", FS_INT, FS_NOTHING, write_register)
    call fs_raises(m, "obc.card.raise", FS_NOTHING, s%done)
  end subroutine
end module
