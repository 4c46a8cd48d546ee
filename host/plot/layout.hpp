// Puts a figure's panels, legend and text on a page. gnuplot's own layout guesses the width of text by its
// bytes, and does not line panels up.
#pragma once

#include "plot/figure.hpp"

namespace acflow::plot {

/// A rectangle of the page, measured from its top left corner, whose series are given in shares of its sides.
struct Frame {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
  /// An arrow has become the triangle of its head.
  std::vector<Series> series;
  Image image;
  bool bare = false;
  /// In shares of the sides. Their numbers are among Page::notes.
  std::array<std::vector<Tick>, 2> ticks;
};

struct Page {
  double height = 0;
  std::vector<Frame> frames;
  /// Measured from the top left corner, and free of control characters.
  std::vector<Note> notes;
};

Page lay_out(const Figure& figure);

/// An estimate that holds for the widest common sans-serif font.
double text_width(std::string_view text, double size = font_size);

/// `text` made printable, and cut short with an ellipsis if it is wider than `width`.
std::string fit_text(std::string_view text, double width, double size = font_size);

}  // namespace acflow::plot
