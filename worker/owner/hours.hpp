#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

namespace dicemill {

/// The times of the week at which a worker may work: always, until a span is added.
class Hours {
 public:
  /// "19:00-07:00", "Sat-Sun" or "Mon-Fri 18-8", or several with commas between. A span that ends
  /// before it starts runs into the next day. Throws an InputError that starts with `what`.
  void add(std::string_view text, std::string_view what);

  [[nodiscard]] bool include(const std::tm& local) const;
  [[nodiscard]] bool include_now() const;
  /// As it was typed.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  /// In minutes; a week starts on Sunday.
  struct Span {
    int start;
    int length;
  };
  bool add_part(std::string_view part);

  std::vector<Span> spans_;
  std::string text_;
};

}  // namespace dicemill
