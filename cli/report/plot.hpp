#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cli/report/scale.hpp"

namespace dicemill::report {

/// Colours that people who are colour-blind can tell apart; they repeat after eight.
const char* series_colour(std::size_t series);
constexpr const char* guide_colour = "#777";

/// A point with an error bar along y. An error of 0 has no bar.
struct Mark {
  double x = 0;
  double y = 0;
  double error = 0;
};

struct Area {
  double left = 0;
  double right = 0;
  double bottom = 0;
  double top = 0;
};

/// Values on a grid, in which y runs fastest. A cell that is NaN stays blank.
struct Grid {
  std::vector<double> x_edges;
  std::vector<double> y_edges;
  std::vector<double> values;
};

struct PlotShape {
  double width = 340;
  double height = 250;
  /// In place of ticks along y: a label for each unit, from the top down.
  std::vector<std::string> rows;
};

/// An SVG picture with two axes. All is drawn in the axes' units, and is cut off at their ends.
class Plot {
 public:
  Plot(std::string title, const Scale& x, const Scale& y, PlotShape shape = {});

  void line(const std::vector<Mark>& marks, std::string_view colour, bool is_dashed = false);
  void band(const std::vector<Mark>& marks, std::string_view colour);
  void dots(const std::vector<Mark>& marks, std::string_view colour);
  void fill(const std::vector<Area>& areas, std::string_view colour);
  void outline(const std::vector<Area>& areas);
  /// It takes room for a colour bar, so it comes before all else.
  void heat(const Grid& grid, const Scale& colours);

  [[nodiscard]] std::string svg() const;

 private:
  [[nodiscard]] double across(double x) const;
  [[nodiscard]] double down(double y) const;
  [[nodiscard]] std::string path_of(const std::vector<Area>& areas) const;
  [[nodiscard]] std::string axes() const;
  void add_colour_bar(const Scale& colours);

  std::string title_;
  Scale x_;
  Scale y_;
  PlotShape shape_;
  Ruler y_ruler_;
  /// In pixels.
  Area frame_;
  std::string inside_;
  std::string beside_;
};

struct LegendEntry {
  std::string label;
  std::string colour;
};

/// It takes a line of its own among a figure's plots.
std::string legend(const std::vector<LegendEntry>& entries);

/// The outline of a histogram.
std::vector<Mark> steps(const std::vector<double>& edges, const std::vector<double>& heights);

}  // namespace dicemill::report
