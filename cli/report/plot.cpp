#include "cli/report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/report/html.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t shades = 48;
/// In pixels, roughly.
constexpr double letter_width = 6.3;

/// From pale yellow to dark blue, ever darker, so that it reads in grey too.
std::string shade_colour(std::size_t shade) {
  constexpr std::array<std::array<double, 3>, 5> stops = {
      {{252, 244, 180}, {140, 208, 150}, {45, 160, 165}, {45, 90, 155}, {35, 20, 80}}};
  const double along = (static_cast<double>(shade) + 0.5) / shades * (stops.size() - 1);
  const auto stop = static_cast<std::size_t>(along);
  std::string colour = "#";
  for (std::size_t i = 0; i < 3; ++i) {
    const double mixed = std::lerp(stops.at(stop)[i], stops.at(stop + 1)[i], std::fmod(along, 1));
    colour += fmt::format("{:02x}", std::lround(mixed));
  }
  return colour;
}

double width_of(const std::string& text) {
  const auto starts_letter = [](unsigned char byte) { return (byte & 0xc0U) != 0x80; };
  return letter_width * static_cast<double>(std::count_if(text.begin(), text.end(), starts_letter));
}

double widest_label(const Ruler& ruler) {
  double widest = 0;
  for (const Tick& tick : ruler.ticks) widest = std::max(widest, width_of(tick.label));
  return widest;
}

std::string label_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

std::string upright_label(double x, double y, std::string_view text) {
  return fmt::format(R"svg(<g transform="translate({:.1f} {:.1f}) rotate(-90)">{}</g>)svg", x, y,
                     label_at(0, 0, "middle", text));
}

/// To a tenth of a pixel, and near enough to the frame to be short.
double pixel(double from, double to, double place) {
  return std::round(10 * (from + (to - from) * std::clamp(place, -9.0, 9.0))) / 10;
}

}  // namespace

const char* series_colour(std::size_t series) {
  constexpr std::array colours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                  "#e69f00", "#56b4e9", "#332288", "#555555"};
  return colours.at(series % colours.size());
}

Plot::Plot(std::string title, const Scale& x, const Scale& y, PlotShape shape)
    : title_(std::move(title)), x_(x.padded(0)), y_(y.padded(0)), shape_(std::move(shape)) {
  if (shape_.rows.empty()) y_ruler_ = y_.ruler(6);
  for (std::size_t i = 0; i < shape_.rows.size(); ++i) {
    y_ruler_.ticks.push_back({y_.high - 0.5 - static_cast<double>(i), shape_.rows[i]});
  }
  frame_ = {std::max(widest_label(y_ruler_) + 26, 54.0), shape_.width - 14, shape_.height - 38,
            title_.empty() ? 8.0 : 24.0};
}

double Plot::across(double x) const { return pixel(frame_.left, frame_.right, x_.place(x)); }
double Plot::down(double y) const { return pixel(frame_.bottom, frame_.top, y_.place(y)); }

void Plot::line(const std::vector<Mark>& marks, std::string_view colour, bool is_dashed) {
  std::string points;
  for (const Mark& mark : marks) {
    if (std::isfinite(mark.y)) points += fmt::format("{},{} ", across(mark.x), down(mark.y));
  }
  inside_ += fmt::format(R"(<polyline class="{}" stroke="{}" points="{}"/>)",
                         is_dashed ? "guide" : "line", colour, points);
}

void Plot::band(const std::vector<Mark>& marks, std::string_view colour) {
  std::string points;
  for (const Mark& mark : marks) {
    if (!std::isfinite(mark.y + mark.error)) continue;
    points = fmt::format("{0},{1} {2}{0},{3} ", across(mark.x), down(mark.y - mark.error), points,
                         down(mark.y + mark.error));
  }
  inside_ += fmt::format(R"(<polygon fill="{}" opacity=".18" points="{}"/>)", colour, points);
}

void Plot::dots(const std::vector<Mark>& marks, std::string_view colour) {
  const bool is_crowded = marks.size() > 50;
  std::string bars;
  std::string centres;
  for (const Mark& mark : marks) {
    if (!x_.can_show(mark.x) || !y_.can_show(mark.y)) continue;
    const double x = across(mark.x);
    centres += fmt::format("M{} {}h0", x, down(mark.y));
    if (mark.error == 0) continue;
    const double low = down(mark.y - mark.error);
    const double high = down(mark.y + mark.error);
    bars += fmt::format("M{} {}V{}", x, low, high);
    if (!is_crowded) bars += fmt::format("m-2.5 0h5M{} {}m-2.5 0h5", x, low);
  }
  inside_ += fmt::format(
      R"(<g stroke="{}"><path d="{}"/><path stroke-linecap="round" stroke-width="{}" d="{}"/></g>)",
      colour, bars, is_crowded ? 1.5 : 4, centres);
}

std::string Plot::path_of(const std::vector<Area>& areas) const {
  std::string path;
  for (const Area& area : areas) {
    path += fmt::format("M{0} {2}H{1}V{3}H{0}z", across(area.left), across(area.right),
                        down(area.bottom), down(area.top));
  }
  return path;
}

void Plot::fill(const std::vector<Area>& areas, std::string_view colour) {
  if (areas.empty()) return;
  inside_ += fmt::format(R"(<path class="cells" fill="{}" d="{}"/>)", colour, path_of(areas));
}

void Plot::outline(const std::vector<Area>& areas) {
  inside_ += fmt::format(R"(<path class="boxes" d="{}"/>)", path_of(areas));
}

void Plot::add_colour_bar(const Scale& colours) {
  const Ruler ruler = colours.ruler(5);
  frame_.right -= 28 + std::max(widest_label(ruler), 26.0);
  const double left = frame_.right + 8;
  const double step = (frame_.bottom - frame_.top) / shades;
  for (std::size_t shade = 0; shade < shades; ++shade) {
    beside_ += fmt::format(R"(<path class="cells" fill="{}" d="M{:.1f} {:.1f}h9V{}h-9z"/>)",
                           shade_colour(shade), left,
                           frame_.bottom - step * static_cast<double>(shade), frame_.top);
  }
  for (const Tick& tick : ruler.ticks) {
    if (tick.label.empty()) continue;
    const double y = pixel(frame_.bottom, frame_.top, colours.place(tick.value));
    beside_ += fmt::format(R"(<path class="axis" d="M{:.1f} {}h3"/>)", left + 9, y) +
               label_at(left + 14, y + 4, "start", tick.label);
  }
  beside_ += upright_label(shape_.width - 4, (frame_.top + frame_.bottom) / 2, ruler.title);
}

void Plot::heat(const Grid& grid, const Scale& colours) {
  const Scale scale = colours.padded(0);
  add_colour_bar(scale);
  std::array<std::vector<Area>, shades> cells;
  const std::size_t rows = grid.y_edges.size() - 1;
  for (std::size_t i = 0; i < grid.values.size(); ++i) {
    if (!scale.can_show(grid.values[i])) continue;
    const double shade = std::clamp(scale.place(grid.values[i]) * shades, 0.0, shades - 1.0);
    cells.at(static_cast<std::size_t>(shade))
        .push_back({grid.x_edges[i / rows], grid.x_edges[i / rows + 1], grid.y_edges[i % rows],
                    grid.y_edges[i % rows + 1]});
  }
  for (std::size_t shade = 0; shade < shades; ++shade) fill(cells.at(shade), shade_colour(shade));
}

std::string Plot::axes() const {
  const auto& [left, right, bottom, top] = frame_;
  std::string lines = fmt::format("M{0:.1f} {2}H{1:.1f}V{3}H{0:.1f}z", left, right, bottom, top);
  std::string labels;
  const Ruler x_ruler = x_.ruler(std::clamp(static_cast<int>((right - left) / 38), 5, 12));
  for (const Tick& tick : x_ruler.ticks) {
    lines += fmt::format("M{} {}v{}", across(tick.value), bottom, tick.label.empty() ? 2 : 4);
    if (!tick.label.empty())
      labels += label_at(across(tick.value), bottom + 16, "middle", tick.label);
  }
  for (const Tick& tick : y_ruler_.ticks) {
    lines += fmt::format("M{:.1f} {}h-{}", left, down(tick.value), tick.label.empty() ? 2 : 4);
    if (!tick.label.empty()) labels += label_at(left - 7, down(tick.value) + 4, "end", tick.label);
  }
  return fmt::format(R"(<path class="axis" d="{}"/>)", lines) + labels +
         label_at((left + right) / 2, bottom + 32, "middle", x_ruler.title) +
         upright_label(12, (top + bottom) / 2, y_ruler_.title);
}

std::string Plot::svg() const {
  const double width = frame_.right - frame_.left;
  const double height = frame_.bottom - frame_.top;
  // The inner picture has the outer one's coordinates, and only serves to cut off.
  return fmt::format(
      R"(<svg class="{0}" width="{1}" height="{2}" viewBox="0 0 {1} {2}" role="img" aria-label="{3}">)"
      R"(<svg x="{4:.1f}" y="{5}" width="{6:.1f}" height="{7}" viewBox="{4:.1f} {5} {6:.1f} {7}">)"
      R"({8}</svg>{9}{10}<g class="title">{11}</g></svg>)"
      "\n",
      shape_.rows.empty() ? "plot" : "plot wide", shape_.width, shape_.height,
      escaped(shortened(
          fmt::format("{} against {}", shape_.rows.empty() ? y_.title : "devices", x_.title), 200)),
      frame_.left, frame_.top, width, height, inside_, axes(), beside_,
      label_at(frame_.left, 16, "start", shortened(title_, 44)));
}

std::string legend(const std::vector<LegendEntry>& entries) {
  std::string html = R"(<p class="legend">)";
  for (const auto& [label, colour] : entries) {
    html += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour,
                        escaped(shortened(label, 80)));
  }
  return html + "</p>";
}

std::vector<Mark> steps(const std::vector<double>& edges, const std::vector<double>& heights) {
  std::vector<Mark> marks;
  for (std::size_t i = 0; i < heights.size(); ++i) {
    marks.push_back({edges[i], heights[i]});
    marks.push_back({edges[i + 1], heights[i]});
  }
  return marks;
}

}  // namespace dicemill::report
