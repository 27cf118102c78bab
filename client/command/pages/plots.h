// Inline SVG. A series is known by its number, which gives it a colour and a marker's shape.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/command/pages/axis.h"
#include "client/command/pages/markup.h"

namespace pith::html {

struct Interval {
  std::size_t series = 0;
  double mean = 0;
  double low = 0;
  double high = 0;
  // Drawn as ticks.
  std::vector<double> samples;
};

struct IntervalRow {
  std::string label;
  std::vector<Interval> intervals;
};

struct IntervalPlot {
  Markup caption;
  std::string axis;
  std::vector<IntervalRow> rows;
};

struct LinePoint {
  double x = 0;
  double y = 0;
  // Half the height of the band around the line.
  double band = 0;
};

// Its last point gets the marker.
struct PlotLine {
  std::size_t series = 0;
  std::vector<LinePoint> points;
};

// The x axis is logarithmic.
struct LinePlot {
  Markup caption;
  std::string x_axis;
  std::string y_axis;
  std::vector<PlotLine> lines;
};

// The figures of one call share their scales.
Markup Draw(const std::vector<IntervalPlot>& plots);
Markup Draw(const std::vector<LinePlot>& plots);

// Sets figures side by side, as far as the page is wide.
Markup PlotRow(const Markup& figures);

// `names` are by series. An empty one is left out.
Markup Legend(const std::vector<Markup>& names);

}  // namespace pith::html
