#include "map/window.hpp"

namespace dicemill {
namespace {

constexpr std::size_t lines_in_window = 32768;
constexpr std::size_t input_in_window = 16U << 20U;
constexpr std::size_t output_in_memory = 16U << 20U;

}  // namespace

bool LineWindow::has_room() const {
  return entries_.size() < lines_in_window && input_bytes_ < input_in_window;
}

void LineWindow::add(MapLine line) {
  input_bytes_ += line.text.size();
  entries_.push_back({std::move(line)});
}

void LineWindow::finish(std::uint64_t number, const MapOutput& output, const std::string& worker) {
  Entry& finished = entry(number);
  std::string packed;
  pack_output(output, packed);
  if (&finished == &entries_.front() || output_bytes_ + packed.size() <= output_in_memory) {
    output_bytes_ += packed.size();
    finished.output = std::move(packed);
  } else {
    write_file(overflow_.path() / std::to_string(number), packed);
  }
  finished.worker = worker;
  finished.is_finished = true;
}

std::optional<LineWindow::Finished> LineWindow::take() {
  if (entries_.empty() || !entries_.front().is_finished) return std::nullopt;
  Entry first = std::move(entries_.front());
  entries_.pop_front();
  input_bytes_ -= first.line.text.size();
  output_bytes_ -= first.output.size();
  if (first.output.empty()) {
    const fs::path path = overflow_.path() / std::to_string(first.line.number);
    first.output = read_file(path);
    fs::remove(path);
  }
  std::string_view packed = first.output;
  return Finished{std::move(first.line), unpack_output(packed), first.tries,
                  std::move(first.worker)};
}

}  // namespace dicemill
