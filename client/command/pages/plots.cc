#include "client/command/pages/plots.h"

#include <iterator>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/terminal/printable.h"

namespace pith::html {
namespace {

// In the units of a figure's viewBox.
constexpr double kFigureWidth = 420;
constexpr double kRightEdge = kFigureWidth - 14;
constexpr double kTopEdge = 8;
constexpr double kFootHeight = 42;
constexpr double kLinesHeight = 260;
constexpr double kLinesLeftEdge = 58;
constexpr double kLetterWidth = 7.5;
constexpr double kLaneHeight = 13;
constexpr double kRowPadding = 6;

// The style sheet has this many. It shares no factor with the number of shapes.
constexpr int kColours = 7;
// Paths from a marker's centre: circle, square, triangle, diamond, and triangle pointing down.
constexpr const char* kShapes[] = {"m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", "m-4.5-4.5h9v9h-9z",
                                   "m0-6.5l6 11h-12z", "m0-6.5l6.5 6.5l-6.5 6.5l-6.5-6.5z",
                                   "m0 6.5l6-11h-12z"};

std::string Pixels(double value) { return absl::StrFormat("%.1f", value); }

std::string Point(double x, double y) { return absl::StrCat(Pixels(x), " ", Pixels(y)); }

Markup Path(const char* kind, const std::string& path) {
  return Tag("path", {{"class", kind}, {"d", path}});
}

Markup Segment(const char* kind, double x1, double y1, double x2, double y2) {
  return Path(kind, absl::StrCat("M", Point(x1, y1), "L", Point(x2, y2)));
}

Markup Label(double x, double y, const char* anchor, const std::string& text) {
  return Tag("text", {{"x", Pixels(x)}, {"y", Pixels(y)}, {"dy", ".35em"}, {"text-anchor", anchor}},
             Markup(text));
}

Markup Marker(std::size_t series, double x, double y) {
  return Path("marker", absl::StrCat("M", Point(x, y), kShapes[series % std::size(kShapes)]));
}

Markup InColour(std::size_t series, const Markup& shapes) {
  return Tag("g", {{"class", absl::StrCat("s", series % kColours)}}, shapes);
}

Markup BottomAxis(const Axis& x, double left, double bottom, const std::string& title) {
  Markup shapes;
  for (const double tick : x.ticks()) {
    shapes += Segment(tick == 0 ? "zero" : "grid", x.Place(tick), kTopEdge, x.Place(tick), bottom);
    shapes += Label(x.Place(tick), bottom + 12, "middle", absl::StrCat(tick));
  }
  return shapes + Label((left + kRightEdge) / 2, bottom + 31, "middle", title);
}

Markup LeftAxis(const Axis& y, const std::string& title) {
  Markup shapes;
  for (const double tick : y.ticks()) {
    const double place = y.Place(tick);
    shapes += Segment(tick == 0 ? "zero" : "grid", kLinesLeftEdge, place, kRightEdge, place);
    shapes += Label(kLinesLeftEdge - 6, place, "end", absl::StrCat(tick));
  }
  return shapes + Tag("g", {{"transform", "rotate(-90)"}},
                      Label(-(kTopEdge + kLinesHeight) / 2, 9, "middle", title));
}

Markup Figure(const Markup& caption, const std::string& about, double bottom,
              const Markup& shapes) {
  const Attributes frame = {{"viewBox", "0 0 " + Point(kFigureWidth, bottom + kFootHeight)},
                            {"role", "img"},
                            {"aria-label", about}};
  return Tag("figure", Tag("figcaption", caption) + Tag("svg", frame, shapes));
}

Markup DrawInterval(const Interval& interval, const Axis& x, double y) {
  Markup shapes = Segment("line", x.Place(interval.low), y, x.Place(interval.high), y);
  for (const double sample : interval.samples) {
    shapes += Segment("sample", x.Place(sample), y - 5, x.Place(sample), y + 5);
  }
  return InColour(interval.series, shapes + Marker(interval.series, x.Place(interval.mean), y));
}

Markup DrawIntervals(const IntervalPlot& plot, const Range& range) {
  double left = 0;
  for (const IntervalRow& row : plot.rows)
    left = std::max(left, std::min(cli::Columns(cli::Printable(row.label)) * kLetterWidth + 14,
                                   0.6 * kFigureWidth));
  const Axis x = Axis::Linear(range, left, kRightEdge);
  Markup stripes;
  Markup shapes;
  double top = kTopEdge;
  for (std::size_t r = 0; r < plot.rows.size(); ++r) {
    const IntervalRow& row = plot.rows[r];
    const double height = row.intervals.size() * kLaneHeight + 2 * kRowPadding;
    if (r % 2 == 0) {
      stripes += Path("stripe", absl::StrCat("M0 ", top, "H", kRightEdge, "v", height, "H0z"));
    }
    shapes += Label(left - 8, top + height / 2, "end", row.label);
    for (std::size_t i = 0; i < row.intervals.size(); ++i) {
      shapes += DrawInterval(row.intervals[i], x, top + kRowPadding + (i + 0.5) * kLaneHeight);
    }
    top += height;
  }
  return Figure(plot.caption, plot.axis, top,
                stripes + BottomAxis(x, left, top, plot.axis) + shapes);
}

Markup DrawLines(const LinePlot& plot, const Axis& x, const Axis& y) {
  Markup bands;
  Markup lines;
  Markup markers;
  // Each goes under those before it, so that the first series ends up on top.
  for (const PlotLine& line : plot.lines) {
    std::string middle;
    std::string outline;
    for (const LinePoint& point : line.points) {
      const double place = x.Place(point.x);
      absl::StrAppend(&middle, " ", Point(place, y.Place(point.y)));
      outline = absl::StrCat(" ", Point(place, y.Place(point.y - point.band)), outline, " ",
                             Point(place, y.Place(point.y + point.band)));
    }
    const LinePoint& last = line.points.back();
    bands = InColour(line.series, Path("band", absl::StrCat("M", outline, "z"))) + bands;
    lines = InColour(line.series, Path("line", "M" + middle)) + lines;
    markers =
        InColour(line.series, Marker(line.series, x.Place(last.x), y.Place(last.y))) + markers;
  }
  const Markup axes =
      BottomAxis(x, kLinesLeftEdge, kLinesHeight, plot.x_axis) + LeftAxis(y, plot.y_axis);
  return Figure(plot.caption, absl::StrCat(plot.y_axis, " against ", plot.x_axis), kLinesHeight,
                axes + bands + lines + markers);
}

}  // namespace

Markup Draw(const std::vector<IntervalPlot>& plots) {
  Range range;
  for (const IntervalPlot& plot : plots) {
    for (const IntervalRow& row : plot.rows) {
      for (const Interval& interval : row.intervals) {
        for (const double value : {interval.low, interval.mean, interval.high})
          range.Include(value);
        for (const double sample : interval.samples) range.Include(sample);
      }
    }
  }
  Markup figures;
  for (const IntervalPlot& plot : plots) figures += DrawIntervals(plot, range);
  return figures;
}

Markup Draw(const std::vector<LinePlot>& plots) {
  Range across;
  Range up;
  for (const LinePlot& plot : plots) {
    for (const PlotLine& line : plot.lines) {
      for (const LinePoint& point : line.points) {
        across.Include(point.x);
        up.Include(point.y - point.band);
        up.Include(point.y + point.band);
      }
    }
  }
  const Axis x = Axis::Logarithmic(across, kLinesLeftEdge, kRightEdge);
  const Axis y = Axis::Linear(up, kLinesHeight, kTopEdge);
  Markup figures;
  for (const LinePlot& plot : plots) figures += DrawLines(plot, x, y);
  return figures;
}

Markup PlotRow(const Markup& figures) { return Tag("div", {{"class", "plots"}}, figures); }

Markup Legend(const std::vector<Markup>& names) {
  Markup entries;
  for (std::size_t series = 0; series < names.size(); ++series) {
    if (names[series].html().empty()) continue;
    const Markup key = InColour(series, Segment("line", 0, 8, 26, 8) + Marker(series, 13, 8));
    entries += Tag("span", Tag("svg", {{"width", "26"}, {"height", "16"}}, key) + names[series]);
  }
  return Tag("div", {{"class", "legend"}}, entries);
}

}  // namespace pith::html
