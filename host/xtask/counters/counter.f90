! Adds 1 to its field `count` at every period.
module counter
  use flatsat
  implicit none
contains
  subroutine step(m, count) bind(c, name="")
    type(fs_model) :: m
    integer(c_int64_t) :: count
    count = count + 1
  end subroutine

  subroutine build(m) bind(c, name="flatsat_build")
    type(fs_model) :: m
    integer(c_int64_t), pointer :: count
    call c_f_pointer(fs_state(m, c_sizeof(0_c_int64_t)), count)
    call fs_field(m, "count", "", count)
    call fs_cyclic(m, "step", fs_duration(m, "period", FS_MS), fs_duration(m, "phase", 0 * FS_S), step)
  end subroutine
end module
