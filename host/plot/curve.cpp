#include "plot/curve.hpp"

#include <cmath>
#include <utility>

namespace acflow::plot {

void add_curve(Panel& panel, const std::vector<Sample>& samples, Colour colour, Shape shape) {
  Stroke line;
  Stroke band;
  const auto close_band = [&] { panel.add({Shape::area, colour, 1, 0.25}, std::exchange(band, {})); };
  for (const Sample& sample : samples) {
    line.push_back({sample.parameter, sample.value});
    if (std::isnan(sample.value)) {
      close_band();
    } else {
      band.insert(band.begin() + std::ptrdiff_t(band.size() / 2),
                  {{sample.parameter, sample.band.low}, {sample.parameter, sample.band.high}});
    }
  }
  close_band();
  Stroke known;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (i > 0 && samples[i].after_threshold) {
      panel.add({shape, colour, 1.3}, std::exchange(known, {}));
      panel.add({Shape::dotted, colour, 1.3}, Stroke{line[i - 1], line[i]});
    }
    known.push_back(line[i]);
  }
  panel.add({shape, colour, 1.3}, std::move(known));
  panel.add({Shape::dot, colour, samples.size() <= 40 ? 3.2 : 1.3}, std::move(line));
}

void add_rule(Panel& panel, double parameter, Shape shape) {
  const Range range = *panel.y.range;
  panel.add({shape, dark_grey, 0.7}, Stroke{{parameter, range.low}, {parameter, range.high}});
}

}  // namespace acflow::plot
