! serve.h for Fortran. docs/guide/serve.md is the manual.
!
!   cc -c -x c -DDICEMILL_SERVE_FORTRAN serve.h -o serve_c.o
!   gfortran serve.f90 mine.f90 serve_c.o -o mine
module dicemill_serve
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: next_points, next_task, answer

  type, bind(c) :: task_state
    type(c_ptr) :: bytes = c_null_ptr
    integer(c_int64_t) :: size = 0, own(4) = 0
    type(c_ptr) :: buffer = c_null_ptr
  end type

  type, bind(c) :: points_state
    integer(c_int64_t) :: count = 0, axes = 0, parameter_count = 0, outputs = 0
    type(c_ptr) :: parameters = c_null_ptr, x = c_null_ptr, seeds = c_null_ptr, out = c_null_ptr
    type(task_state) :: stream
  end type

  type(task_state), save :: task
  type(points_state), save :: batch

  interface
    integer(c_int) function dicemill_next_points(state) bind(c)
      import
      type(points_state) :: state
    end function
    integer(c_int) function dicemill_next_task(state) bind(c)
      import
      type(task_state) :: state
    end function
    subroutine dicemill_answer(state, bytes, count) bind(c)
      import
      type(task_state) :: state
      character(kind=c_char) :: bytes(*)
      integer(c_size_t), value :: count
    end subroutine
  end interface

contains

  ! Point i is x(:, i), and its outputs go to out(:, i).
  logical function next_points(x, seeds, parameters, out)
    real(c_double), pointer, intent(out) :: x(:, :), parameters(:), out(:, :)
    integer(c_int64_t), pointer, intent(out) :: seeds(:)
    next_points = dicemill_next_points(batch) /= 0
    if (.not. next_points) return
    call c_f_pointer(batch%x, x, [batch%axes, batch%count])
    call c_f_pointer(batch%seeds, seeds, [batch%count])
    call c_f_pointer(batch%parameters, parameters, [batch%parameter_count])
    call c_f_pointer(batch%out, out, [batch%outputs, batch%count])
  end function

  logical function next_task(bytes)
    character(kind=c_char), pointer, intent(out) :: bytes(:)
    next_task = dicemill_next_task(task) /= 0
    if (next_task) call c_f_pointer(task%bytes, bytes, [task%size])
  end function

  subroutine answer(bytes)
    character(kind=c_char), intent(in) :: bytes(:)
    call dicemill_answer(task, bytes, size(bytes, kind=c_size_t))
  end subroutine
end module
