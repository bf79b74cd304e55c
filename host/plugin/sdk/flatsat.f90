! flatsat's ABI for loadable models, in Fortran 2018. flatsat.h, which the C template has, explains it.
!
! A library defines `subroutine build(m) bind(c, name="flatsat_build")`, which runs once for each instance.
! A handler is `subroutine step(m, state) bind(c, name="")`, with the state's own type. All that
! changes belongs in the state, a bind(c) type without pointers; module and saved variables would be shared.
!
! A value is a logical(c_bool), integer(c_int64_t) or real(c_double), or an array of those; text, as an
! array of character(c_char); or an array of integer(c_int8_t) bytes or integer(c_int16_t) words.
module flatsat
  use, intrinsic :: iso_c_binding
  implicit none
  private :: fs_host, describe, add_field, read_key, act, fetch, z

  integer(c_int32_t), parameter :: FS_ABI = 1
  integer(c_int32_t), parameter :: FS_NOTHING = 0, FS_BOOL = 1, FS_INT = 2, FS_FLOAT = 3, FS_TEXT = 4, &
    FS_BYTES = 5, FS_WORDS = 6, FS_NANOSECONDS = 7
  integer(c_int32_t), parameter :: FS_FIELD_OWN = 0, FS_FIELD_INPUT = 1, FS_FIELD_READS = 2, &
    FS_FIELD_WRITES = 3
  integer(c_int32_t), parameter :: FS_IS_ROUTINE = 0, FS_IS_INTERRUPT = 1, FS_IS_CYCLIC = 2, &
    FS_IS_TIMER = 3, FS_IS_SUBSCRIBER = 4, FS_IS_WATCHER = 5, &
    FS_IS_START = 6, FS_IS_RESET = 7, FS_IS_POWER_OFF = 8, FS_IS_FINISH = 9, &
    FS_IS_CALLER = 10, FS_IS_RAISER = 11, FS_IS_EMITTER = 12, &
    FS_IS_TERMINAL = 13, FS_IS_RECEIVER = 14, FS_IS_TRANSMITTER = 15, &
    FS_IS_MODE_CODE = 16, FS_IS_CONTROLLER = 17, FS_IS_MESSAGE = 18
  integer(c_int32_t), parameter :: FS_DO_FAIL = 0, FS_DO_LOG = 1, FS_DO_REPLY = 2, FS_DO_ARM = 3, &
    FS_DO_DISARM = 4, FS_DO_CALL = 5, FS_DO_TRANSMIT = 6, FS_DO_STATUS = 7, &
    FS_DO_VECTOR = 8, FS_DO_LOAD = 9, FS_DO_SEND = 10
  integer(c_int32_t), parameter :: FS_GET_ARGUMENT = 0, FS_GET_RESULT = 1, FS_GET_NOW = 2, &
    FS_GET_UNIFORM = 3, FS_GET_NORMAL = 4, FS_GET_SUCCEEDED = 5, &
    FS_GET_STATUS = 6
  integer(c_int32_t), parameter :: FS_DEBUG = 0, FS_INFORMATION = 1, FS_EVENT = 2, FS_WARNING = 3, &
    FS_ERROR = 4
  integer(c_int64_t), parameter :: FS_US = 1000, FS_MS = 1000 * FS_US, FS_S = 1000 * FS_MS

  type, bind(c) :: fs_model
    type(c_ptr) :: host, closure
  end type

  type, bind(c) :: fs_host
    type(c_funptr) :: state, field, parameter, declare, act, fetch
  end type

  abstract interface
    type(c_ptr) function fs_host_state(m, size) bind(c)
      import
      type(fs_model) :: m
      integer(c_size_t), value :: size
    end function
    subroutine fs_host_field(m, access, name, unit, type, data, count) bind(c)
      import
      type(fs_model) :: m
      integer(c_int32_t), value :: access, type
      character(kind=c_char), intent(in) :: name(*), unit(*)
      type(c_ptr), value :: data
      integer(c_size_t), value :: count
    end subroutine
    integer(c_int64_t) function fs_host_parameter(m, required, name, type, data, count) bind(c)
      import
      type(fs_model) :: m
      integer(c_int32_t), value :: required, type
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: data
      integer(c_size_t), value :: count
    end function
    integer(c_int32_t) function fs_host_declare(m, role, name, a, b, handler, closure) bind(c)
      import
      type(fs_model) :: m
      integer(c_int32_t), value :: role
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: a, b
      type(c_funptr), value :: handler
      type(c_ptr), value :: closure
    end function
    subroutine fs_host_act(m, action, id, type, data, count) bind(c)
      import
      type(fs_model) :: m
      integer(c_int32_t), value :: action, id, type
      type(c_ptr), value :: data
      integer(c_size_t), value :: count
    end subroutine
    integer(c_int64_t) function fs_host_fetch(m, what, type, data, count) bind(c)
      import
      type(fs_model) :: m
      integer(c_int32_t), value :: what, type
      type(c_ptr), value :: data
      integer(c_size_t), value :: count
    end function
  end interface

contains

  integer(c_int32_t) function fs_abi_version() bind(c, name="flatsat_abi")
    fs_abi_version = FS_ABI
  end function

  ! ---- Building ----

  ! The instance's state, zeroed: call c_f_pointer(fs_state(m, c_sizeof(state)), state).
  type(c_ptr) function fs_state(m, size)
    type(fs_model) :: m
    integer(c_size_t), intent(in) :: size
    type(fs_host), pointer :: host
    procedure(fs_host_state), pointer :: f
    call c_f_pointer(m%host, host)
    call c_f_procpointer(host%state, f)
    fs_state = f(m, size)
  end function

  subroutine fs_field(m, name, unit, member)
    type(fs_model) :: m
    character(*), intent(in) :: name, unit
    class(*), target :: member(..)
    call add_field(m, FS_FIELD_OWN, name, unit, member)
  end subroutine

  ! A field that others set, which a reset leaves alone.
  subroutine fs_input(m, name, unit, member)
    type(fs_model) :: m
    character(*), intent(in) :: name, unit
    class(*), target :: member(..)
    call add_field(m, FS_FIELD_INPUT, name, unit, member)
  end subroutine

  subroutine fs_reads(m, path, member)
    type(fs_model) :: m
    character(*), intent(in) :: path
    class(*), target :: member(..)
    call add_field(m, FS_FIELD_READS, path, "", member)
  end subroutine

  subroutine fs_writes(m, path, member)
    type(fs_model) :: m
    character(*), intent(in) :: path
    class(*), target :: member(..)
    call add_field(m, FS_FIELD_WRITES, path, "", member)
  end subroutine

  ! Leaves the variable as it is if the bench has no such key.
  subroutine fs_parameter(m, name, variable)
    type(fs_model) :: m
    character(*), intent(in) :: name
    class(*), target :: variable(..)
    call read_key(m, 0, name, variable)
  end subroutine

  ! Refuses a bench that has no such key.
  subroutine fs_require(m, name, variable)
    type(fs_model) :: m
    character(*), intent(in) :: name
    class(*), target :: variable(..)
    call read_key(m, 1, name, variable)
  end subroutine

  ! A key such as period = "10ms", in nanoseconds.
  function fs_duration(m, name, otherwise) result(nanoseconds)
    type(fs_model) :: m
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: otherwise
    integer(c_int64_t), target :: nanoseconds
    nanoseconds = otherwise
    call read_key(m, 0, name, nanoseconds, FS_NANOSECONDS)
  end function

  ! Declares anything; flatsat.h says what a and b mean for each role.
  subroutine fs_declare(m, role, name, a, b, handler, handle)
    type(fs_model) :: m
    integer(c_int32_t), intent(in) :: role
    character(*), intent(in), optional :: name
    integer(c_int64_t), intent(in), optional :: a, b
    procedure(), optional :: handler
    integer(c_int32_t), intent(out), optional :: handle
    type(fs_host), pointer :: host
    procedure(fs_host_declare), pointer :: f
    character(:), allocatable :: text
    integer(c_int64_t) :: numbers(2)
    type(c_funptr) :: code
    integer(c_int32_t) :: given
    text = ""; numbers = 0; code = c_null_funptr
    if (present(name)) text = name
    if (present(a)) numbers(1) = a
    if (present(b)) numbers(2) = b
    if (present(handler)) code = c_funloc(handler)
    call c_f_pointer(m%host, host)
    call c_f_procpointer(host%declare, f)
    given = f(m, role, z(text), numbers(1), numbers(2), code, c_null_ptr)
    if (present(handle)) handle = given
  end subroutine

  subroutine fs_routine(m, name, argument, result, handler)
    type(fs_model) :: m
    character(*), intent(in) :: name
    integer, intent(in) :: argument, result
    procedure() :: handler
    call fs_declare(m, FS_IS_ROUTINE, name, a=int(argument, c_int64_t), b=int(result, c_int64_t), handler=handler)
  end subroutine

  subroutine fs_interrupt(m, name, argument, handler)
    type(fs_model) :: m
    character(*), intent(in) :: name
    integer, intent(in) :: argument
    procedure() :: handler
    call fs_declare(m, FS_IS_INTERRUPT, name, a=int(argument, c_int64_t), handler=handler)
  end subroutine

  subroutine fs_cyclic(m, name, period, phase, handler)
    type(fs_model) :: m
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: period, phase
    procedure() :: handler
    call fs_declare(m, FS_IS_CYCLIC, name, a=period, b=phase, handler=handler)
  end subroutine

  subroutine fs_timer(m, name, handler, handle)
    type(fs_model) :: m
    character(*), intent(in) :: name
    procedure() :: handler
    integer(c_int32_t), intent(out) :: handle
    call fs_declare(m, FS_IS_TIMER, name, handler=handler, handle=handle)
  end subroutine

  subroutine fs_on_event(m, event, handler)
    type(fs_model) :: m
    character(*), intent(in) :: event
    procedure() :: handler
    call fs_declare(m, FS_IS_SUBSCRIBER, event, handler=handler)
  end subroutine

  subroutine fs_on_write(m, field, handler)
    type(fs_model) :: m
    character(*), intent(in) :: field
    procedure() :: handler
    call fs_declare(m, FS_IS_WATCHER, field, handler=handler)
  end subroutine

  subroutine fs_on_start(m, handler)
    type(fs_model) :: m
    procedure() :: handler
    call fs_declare(m, FS_IS_START, handler=handler)
  end subroutine

  subroutine fs_on_reset(m, handler)
    type(fs_model) :: m
    procedure() :: handler
    call fs_declare(m, FS_IS_RESET, handler=handler)
  end subroutine

  subroutine fs_on_power_off(m, handler)
    type(fs_model) :: m
    procedure() :: handler
    call fs_declare(m, FS_IS_POWER_OFF, handler=handler)
  end subroutine

  subroutine fs_on_finish(m, handler)
    type(fs_model) :: m
    procedure() :: handler
    call fs_declare(m, FS_IS_FINISH, handler=handler)
  end subroutine

  subroutine fs_calls(m, path, argument, result, handle)
    type(fs_model) :: m
    character(*), intent(in) :: path
    integer, intent(in) :: argument, result
    integer(c_int32_t), intent(out) :: handle
    call fs_declare(m, FS_IS_CALLER, path, a=int(argument, c_int64_t), b=int(result, c_int64_t), handle=handle)
  end subroutine

  subroutine fs_raises(m, path, argument, handle)
    type(fs_model) :: m
    character(*), intent(in) :: path
    integer, intent(in) :: argument
    integer(c_int32_t), intent(out) :: handle
    call fs_declare(m, FS_IS_RAISER, path, a=int(argument, c_int64_t), handle=handle)
  end subroutine

  subroutine fs_emits(m, event, handle)
    type(fs_model) :: m
    character(*), intent(in) :: event
    integer(c_int32_t), intent(out) :: handle
    call fs_declare(m, FS_IS_EMITTER, event, handle=handle)
  end subroutine

  subroutine fs_terminal(m, address)
    type(fs_model) :: m
    integer(c_int64_t), intent(in) :: address
    call fs_declare(m, FS_IS_TERMINAL, a=address)
  end subroutine

  subroutine fs_receives(m, subaddress, handler)
    type(fs_model) :: m
    integer, intent(in) :: subaddress
    procedure(), optional :: handler
    call fs_declare(m, FS_IS_RECEIVER, a=int(subaddress, c_int64_t), handler=handler)
  end subroutine

  subroutine fs_transmits(m, subaddress, handler)
    type(fs_model) :: m
    integer, intent(in) :: subaddress
    procedure(), optional :: handler
    call fs_declare(m, FS_IS_TRANSMITTER, a=int(subaddress, c_int64_t), handler=handler)
  end subroutine

  subroutine fs_queues(m, subaddress, depth, handler)
    type(fs_model) :: m
    integer, intent(in) :: subaddress, depth
    procedure(), optional :: handler
    call fs_declare(m, FS_IS_TRANSMITTER, a=int(subaddress, c_int64_t), b=int(depth, c_int64_t), handler=handler)
  end subroutine

  subroutine fs_on_mode_code(m, code, handler)
    type(fs_model) :: m
    integer, intent(in) :: code
    procedure() :: handler
    call fs_declare(m, FS_IS_MODE_CODE, a=int(code, c_int64_t), handler=handler)
  end subroutine

  subroutine fs_controller(m, frame)
    type(fs_model) :: m
    integer(c_int64_t), intent(in) :: frame
    call fs_declare(m, FS_IS_CONTROLLER, a=frame)
  end subroutine

  subroutine fs_message(m, command, periodic, handle, handler)
    type(fs_model) :: m
    integer, intent(in) :: command
    logical, intent(in) :: periodic
    procedure(), optional :: handler
    integer(c_int32_t), intent(out) :: handle
    call fs_declare(m, FS_IS_MESSAGE, a=int(command, c_int64_t), b=merge(1_c_int64_t, 0_c_int64_t, periodic), &
      handle=handle, handler=handler)
  end subroutine

  ! ---- In a handler ----

  subroutine fs_argument(m, variable, length)
    type(fs_model) :: m
    class(*), target :: variable(..)
    integer, intent(out), optional :: length
    call fetch(m, FS_GET_ARGUMENT, variable, length)
  end subroutine

  subroutine fs_result(m, variable, length)
    type(fs_model) :: m
    class(*), target :: variable(..)
    integer, intent(out), optional :: length
    call fetch(m, FS_GET_RESULT, variable, length)
  end subroutine

  function fs_now(m) result(value)
    type(fs_model) :: m
    integer(c_int64_t), target :: value
    value = 0
    call fetch(m, FS_GET_NOW, value)
  end function

  function fs_uniform(m) result(value)
    type(fs_model) :: m
    real(c_double), target :: value
    value = 0
    call fetch(m, FS_GET_UNIFORM, value)
  end function

  function fs_normal(m) result(value)
    type(fs_model) :: m
    real(c_double), target :: value
    value = 0
    call fetch(m, FS_GET_NORMAL, value)
  end function

  function fs_succeeded(m) result(value)
    type(fs_model) :: m
    logical(c_bool), target :: value
    value = .false.
    call fetch(m, FS_GET_SUCCEEDED, value)
  end function

  function fs_status(m) result(value)
    type(fs_model) :: m
    integer(c_int64_t), target :: value
    value = 0
    call fetch(m, FS_GET_STATUS, value)
  end function

  subroutine fs_reply(m, value)
    type(fs_model) :: m
    class(*), intent(in), target :: value(..)
    call act(m, FS_DO_REPLY, 0, value)
  end subroutine

  ! Calls a routine, raises an interrupt service or emits an event.
  subroutine fs_call(m, handle, argument)
    type(fs_model) :: m
    integer, intent(in) :: handle
    class(*), intent(in), target, optional :: argument(..)
    call act(m, FS_DO_CALL, handle, argument)
  end subroutine

  subroutine fs_arm(m, timer, delay)
    type(fs_model) :: m
    integer, intent(in) :: timer
    integer(c_int64_t), intent(in) :: delay
    call act(m, FS_DO_ARM, timer, delay)
  end subroutine

  subroutine fs_disarm(m, timer)
    type(fs_model) :: m
    integer, intent(in) :: timer
    call act(m, FS_DO_DISARM, timer)
  end subroutine

  subroutine fs_log(m, level, text)
    type(fs_model) :: m
    integer, intent(in) :: level
    character(*), intent(in) :: text
    call act(m, FS_DO_LOG, level, text)
  end subroutine

  ! Refuses the bench, or aborts the run, once the model has returned. Use it in place of `stop`.
  subroutine fs_fail(m, cause)
    type(fs_model) :: m
    character(*), intent(in) :: cause
    call act(m, FS_DO_FAIL, 0, cause)
  end subroutine

  subroutine fs_transmit(m, subaddress, words)
    type(fs_model) :: m
    integer, intent(in) :: subaddress
    integer(c_int16_t), intent(in), contiguous :: words(:)
    call act(m, FS_DO_TRANSMIT, subaddress, words)
  end subroutine

  subroutine fs_set_status(m, bits)
    type(fs_model) :: m
    integer, intent(in) :: bits
    call act(m, FS_DO_STATUS, bits)
  end subroutine

  subroutine fs_set_vector(m, word)
    type(fs_model) :: m
    integer, intent(in) :: word
    call act(m, FS_DO_VECTOR, word)
  end subroutine

  subroutine fs_load(m, message, words)
    type(fs_model) :: m
    integer, intent(in) :: message
    integer(c_int16_t), intent(in), contiguous :: words(:)
    call act(m, FS_DO_LOAD, message, words)
  end subroutine

  subroutine fs_send(m, message)
    type(fs_model) :: m
    integer, intent(in) :: message
    call act(m, FS_DO_SEND, message)
  end subroutine

  ! Sets a text field.
  pure subroutine fs_set_text(member, text)
    character(kind=c_char), intent(out) :: member(:)
    character(*), intent(in) :: text
    member = transfer(trim(text) // repeat(c_null_char, size(member)), c_null_char, size(member))
  end subroutine

  ! ---- Private ----

  pure function z(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: z
    z = trim(text) // c_null_char
  end function

  ! Any other type or shape gives -1, which the host refuses.
  subroutine describe(value, type, data, count)
    class(*), target :: value(..)
    integer(c_int32_t), intent(out) :: type
    type(c_ptr), intent(out) :: data
    integer(c_size_t), intent(out) :: count
    type = -1; data = c_null_ptr; count = 0
    select rank (value)
    rank (0)
      call describe_item(value)
    rank (1)
      count = size(value)
      if (count > 0 .and. is_contiguous(value)) call describe_item(value(1))
    end select
  contains
    subroutine describe_item(item)
      class(*), target :: item
      select type (item)
      type is (logical(c_bool))
        type = FS_BOOL; data = c_loc(item)
      type is (integer(c_int64_t))
        type = FS_INT; data = c_loc(item)
      type is (real(c_double))
        type = FS_FLOAT; data = c_loc(item)
      type is (character(*))
        type = FS_TEXT; data = c_loc(item); count = max(count, 1_c_size_t) * len(item)
      type is (integer(c_int8_t))
        type = FS_BYTES; data = c_loc(item); count = max(count, 1_c_size_t)
      type is (integer(c_int16_t))
        type = FS_WORDS; data = c_loc(item); count = max(count, 1_c_size_t)
      end select
    end subroutine
  end subroutine

  subroutine add_field(m, access, name, unit, member)
    type(fs_model) :: m
    integer(c_int32_t), intent(in) :: access
    character(*), intent(in) :: name, unit
    class(*), target :: member(..)
    type(fs_host), pointer :: host
    procedure(fs_host_field), pointer :: f
    integer(c_int32_t) :: type
    type(c_ptr) :: data
    integer(c_size_t) :: count
    call describe(member, type, data, count)
    call c_f_pointer(m%host, host)
    call c_f_procpointer(host%field, f)
    call f(m, access, z(name), z(unit), type, data, count)
  end subroutine

  subroutine read_key(m, required, name, variable, as_type)
    type(fs_model) :: m
    integer, intent(in) :: required
    character(*), intent(in) :: name
    class(*), target :: variable(..)
    integer(c_int32_t), intent(in), optional :: as_type
    type(fs_host), pointer :: host
    procedure(fs_host_parameter), pointer :: f
    integer(c_int32_t) :: type
    type(c_ptr) :: data
    integer(c_size_t) :: count
    integer(c_int64_t) :: length
    call describe(variable, type, data, count)
    if (present(as_type)) type = as_type
    call c_f_pointer(m%host, host)
    call c_f_procpointer(host%parameter, f)
    length = f(m, required, z(name), type, data, count)
  end subroutine

  subroutine act(m, action, id, value)
    type(fs_model) :: m
    integer, intent(in) :: action, id
    class(*), intent(in), target, optional :: value(..)
    type(fs_host), pointer :: host
    procedure(fs_host_act), pointer :: f
    integer(c_int32_t) :: type
    type(c_ptr) :: data
    integer(c_size_t) :: count
    type = FS_NOTHING; data = c_null_ptr; count = 0
    if (present(value)) call describe(value, type, data, count)
    call c_f_pointer(m%host, host)
    call c_f_procpointer(host%act, f)
    call f(m, action, id, type, data, count)
  end subroutine

  subroutine fetch(m, what, variable, length)
    type(fs_model) :: m
    integer(c_int32_t), intent(in) :: what
    class(*), target :: variable(..)
    integer, intent(out), optional :: length
    type(fs_host), pointer :: host
    procedure(fs_host_fetch), pointer :: f
    integer(c_int32_t) :: type
    type(c_ptr) :: data
    integer(c_size_t) :: count
    integer(c_int64_t) :: given
    call describe(variable, type, data, count)
    call c_f_pointer(m%host, host)
    call c_f_procpointer(host%fetch, f)
    given = f(m, what, type, data, count)
    if (present(length)) length = int(given)
  end subroutine
end module
