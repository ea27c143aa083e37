// Finds, by bisection, the rate at which the integral of exp(-rate x^2) from 0 to 1 is one half.
// Exact: 3.0579830443524654.
#include <dicemill/dicemill.hpp>
#include <iomanip>
#include <iostream>
#include <stdexcept>

int main() {
  try {
    // One Farm serves every step, so the model is compiled and loaded only once.
    dicemill::Farm farm;
    dicemill::Job job = dicemill::integral_job("exp(-rate * x[0] * x[0])", {{0, 1}}, {{"rate", 1}});
    job.goal.rel_error = 1e-6;

    const auto integral_at = [&](double rate) {
      dicemill::set_parameter(job, "rate", rate);
      const dicemill::JobResult result = farm.run(job);
      if (result.status() != dicemill::Status::converged) {
        throw std::runtime_error("the integral did not converge");
      }
      return result.points.at(0).outputs.at(0).mean;
    };

    // The integral falls as the rate rises.
    double low = 0;
    double high = 10;
    while (high - low > 1e-4) {
      const double middle = (low + high) / 2;
      if (integral_at(middle) > 0.5) {
        low = middle;
      } else {
        high = middle;
      }
    }
    std::cout << "rate = " << std::fixed << std::setprecision(3) << (low + high) / 2 << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
