! Serves exp(-sharpness r^2). docs/guide/serve.md says how to build it.
program peak
  use, intrinsic :: iso_c_binding
  use dicemill_serve
  implicit none
  real(c_double), pointer :: x(:, :), parameters(:), out(:, :)
  integer(c_int64_t), pointer :: seeds(:)

  do while (next_points(x, seeds, parameters, out))
    out(1, :) = exp(-parameters(1) * sum(x**2, dim=1))
  end do
end program
