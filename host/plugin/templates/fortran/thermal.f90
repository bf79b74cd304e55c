! A thermal node that radiates to space, with a heater under a thermostat.
module thermal
  use flatsat
  implicit none

  real(c_double), parameter :: stefan_boltzmann = 5.670374419d-8

  type, bind(c) :: node
    real(c_double) :: capacity, area, heater, seconds, band(2)
    real(c_double) :: temperature, load
    logical(c_bool) :: heating
  end type

contains

  ! name="" keeps a handler's name from clashing with one in the C library.
  subroutine step(m, s) bind(c, name="")
    type(fs_model) :: m
    type(node) :: s
    real(c_double) :: watts
    if (s%temperature < s%band(1) .and. .not. s%heating) then
      s%heating = .true.
      call fs_log(m, FS_DEBUG, "heater on")
    else if (s%temperature > s%band(2)) then
      s%heating = .false.
    end if
    watts = s%load + merge(s%heater, 0d0, s%heating) - stefan_boltzmann * s%area * s%temperature**4
    s%temperature = s%temperature + watts * s%seconds / s%capacity
  end subroutine

  ! Without this, a reset would also put the temperature back.
  subroutine reset(m, s) bind(c, name="")
    type(fs_model) :: m
    type(node) :: s
    s%heating = .false.
  end subroutine

  subroutine build(m) bind(c, name="flatsat_build")
    type(fs_model) :: m
    type(node), pointer :: s
    type(node) :: sample
    integer(c_int64_t) :: period
    call c_f_pointer(fs_state(m, c_sizeof(sample)), s)
    s%temperature = 293
    s%band = [278, 283]
    call fs_require(m, "capacity", s%capacity)
    call fs_require(m, "area", s%area)
    call fs_parameter(m, "heater", s%heater)
    call fs_parameter(m, "band", s%band)
    call fs_parameter(m, "temperature", s%temperature)
    if (.not. s%capacity > 0) call fs_fail(m, "the capacity must be above zero")
    period = fs_duration(m, "period", FS_S)
    s%seconds = period * 1d-9

    call fs_field(m, "temperature", "K", s%temperature)
    call fs_field(m, "heating", "", s%heating)
    call fs_input(m, "load", "W", s%load)
    call fs_cyclic(m, "step", period, period, step)
    call fs_on_reset(m, reset)
  end subroutine
end module
