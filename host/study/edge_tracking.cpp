#include "study/edge_tracking.hpp"

#include <algorithm>
#include <cmath>

#include "model/equations.hpp"
#include "study/meaning.hpp"
#include "study/rows.hpp"

namespace acflow {
namespace {

/// The heads are brought this close, which is still far more than the error of integration, and may then
/// drift this far apart, which is the size of the jumps in the path.
constexpr double closest_heads = 5e-7;
constexpr double farthest_heads = 5e-4;

double heads_apart(const Tracer& tracer, const Trail& trail) {
  const Dynamics& dynamics = tracer.dynamics();
  return tracer.distance(dynamics.natural_from_barrier(trail.heads[0]),
                         dynamics.natural_from_barrier(trail.heads[1]));
}

/// Narrows all pairs of heads together, and drops the tracks whose heads turn out to share their limit.
void narrow_heads(const Tracer& tracer, Labeller& labeller, std::vector<EdgeTrack*>& tracks) {
  constexpr int points = 16;
  const Dynamics& dynamics = tracer.dynamics();
  std::vector<EdgeTrack*> wide = tracks;
  for (int round = 0; round < 12 && !wide.empty(); ++round) {
    std::vector<Vector> between;
    std::vector<double> starts;
    for (const EdgeTrack* track : wide) {
      const Vector from = dynamics.natural_from_barrier(track->trail.heads[0]);
      const Vector chord = dynamics.difference(dynamics.natural_from_barrier(track->trail.heads[1]), from);
      for (int k = 0; k < points; ++k) {
        const State start =
            dynamics.user_from_natural(between.emplace_back(from + k / (points - 1.0) * chord));
        starts.insert(starts.end(), start.begin(), start.end());
      }
    }
    const std::vector<std::int32_t> labels = labeller.label(starts);
    for (std::size_t i = 0; i < wide.size(); ++i) {
      const auto own = std::span(labels).subspan(i * points, points);
      const std::size_t change = std::ranges::adjacent_find(own, std::not_equal_to()) - own.begin();
      if (change == points || own[0] == label_undecided) {
        std::erase(tracks, wide[i]);
        wide[i] = nullptr;
        continue;
      }
      for (const int head : {0, 1})
        wide[i]->trail.heads[head] = dynamics.barrier_from_natural(between[i * points + change + head]);
    }
    std::erase_if(wide, [&](const EdgeTrack* track) {
      return track == nullptr || heads_apart(tracer, track->trail) < closest_heads;
    });
  }
}

/// How long ago the path last passed its present point, if it has made a loop.
std::optional<double> time_of_loop(const Tracer& tracer, const Trail& trail) {
  const Vector& last = trail.points.back();
  double farthest = 0;
  for (std::size_t k = trail.points.size() - 1; k > 0; --k) {
    farthest = std::max(farthest, tracer.distance(last, trail.points[k]));
    if (farthest < 4 * farthest_heads ||
        tracer.distance(last, trail.points[k - 1], trail.points[k]) > 0.05 * farthest)
      continue;
    const double before = tracer.distance(last, trail.points[k - 1]);
    const double share = before / (before + tracer.distance(last, trail.points[k]));
    return trail.times.back() - std::lerp(trail.times[k - 1], trail.times[k], share);
  }
  return std::nullopt;
}

LimitSet describe_cycle(const Dynamics& dynamics, const std::vector<Vector>& lap, double period) {
  LimitSet cycle{.kind = Kind::cycle, .period = period};
  cycle.walls = std::vector<int>(dynamics.actors());
  for (int i = 0; i < dynamics.actors(); ++i)
    cycle.walls[i] = std::isinf(lap[0][i]) ? lap[0][i] > 0 ? 1 : -1 : 0;
  for (const Vector& barrier : lap) {
    widen_extent(
        cycle.lower, cycle.upper,
        cycle.points.emplace_back(dynamics.user_from_natural(dynamics.natural_from_barrier(barrier))));
  }
  cycle.state = cycle.points.back();
  if (dynamics.model().is_actor_critic()) describe_policy(Equations(dynamics.model()), true, cycle);
  return cycle;
}

}  // namespace

std::optional<LimitSet> shoot_cycle(Tracer& tracer, const Vector& point, double period) {
  constexpr double nudge = 1e-5;
  constexpr double tighter = 1e-3;
  constexpr int lap_points = 256;
  const Dynamics& dynamics = tracer.dynamics();
  Vector start = dynamics.barrier_from_natural(point);
  std::vector<int> free;
  for (int i = 0; i < start.size(); ++i) {
    if (std::isfinite(start[i])) free.push_back(i);
  }
  const Eigen::Index size = std::ssize(free);
  const Vector scales = tracer.scales()(free);
  const auto scaled = [&](const Vector& vector) -> Vector {
    return Vector(vector(free)).cwiseQuotient(scales);
  };
  for (int iteration = 0; iteration < 10; ++iteration) {
    std::vector<Vector> starts(2 * size + 1, start);
    for (Eigen::Index k = 0; k < 2 * size; ++k)
      starts[k][free[k / 2]] += (k % 2 == 0 ? nudge : -nudge) * scales[k / 2];
    const auto ends = tracer.advance(starts, period, 1, tighter);
    if (std::ranges::any_of(ends, &std::vector<Vector>::empty)) return std::nullopt;
    Matrix monodromy(size, size);
    for (Eigen::Index k = 0; k < size; ++k)
      monodromy.col(k) = scaled(dynamics.difference(ends[2 * k][0], ends[2 * k + 1][0])) / (2 * nudge);
    // The last row keeps the start on a plane across the flow.
    const Vector velocity = period * scaled(dynamics.barrier_field(start));
    if (velocity.norm() < farthest_heads) return std::nullopt;
    Matrix system = Matrix::Zero(size + 1, size + 1);
    system.topLeftCorner(size, size) = monodromy - Matrix::Identity(size, size);
    system.col(size).head(size) = period * scaled(dynamics.barrier_field(ends.back()[0]));
    system.row(size).head(size) = velocity;
    Vector miss = Vector::Zero(size + 1);
    miss.head(size) = scaled(dynamics.difference(start, ends.back()[0]));
    const Vector step = solve(system, miss);
    if (!(step.norm() < 0.3)) return std::nullopt;
    start(free) += step.head(size).cwiseProduct(scales);
    period *= 1 + step[size];
    if (step.norm() > 1e-7) continue;

    const std::vector<Vector> lap = tracer.advance({start}, period / lap_points, lap_points, tighter)[0];
    if (lap.empty()) return std::nullopt;
    LimitSet cycle = describe_cycle(dynamics, lap, period);
    cycle.multipliers = eigenvalues(monodromy);
    cycle.multipliers.erase(
        std::ranges::min_element(cycle.multipliers, {}, [](auto value) { return std::abs(value - 1.0); }));
    std::ranges::stable_sort(cycle.multipliers, std::greater(), [](auto value) { return std::abs(value); });
    cycle.stable = cycle.multipliers.empty() || std::abs(cycle.multipliers[0]) < 1;
    return cycle;
  }
  return std::nullopt;
}

void track_edges(Tracer& tracer, Labeller& labeller, std::vector<EdgeTrack>& tracks,
                 const std::function<std::optional<int>(std::size_t, const Vector&)>& saddle_at) {
  constexpr int most_stages = 24;
  constexpr int most_points = 600;
  std::vector<EdgeTrack*> active;
  active.reserve(tracks.size());
  for (EdgeTrack& track : tracks) active.push_back(&track);
  for (int stage = 0; stage < most_stages && !active.empty(); ++stage) {
    std::vector<EdgeTrack*> close = active;
    std::erase_if(close,
                  [&](const EdgeTrack* track) { return heads_apart(tracer, track->trail) > farthest_heads; });
    std::vector<Trail*> trails;
    trails.reserve(close.size());
    for (EdgeTrack* track : close) trails.push_back(&track->trail);
    tracer.extend(trails, most_points, [&](std::size_t i) {
      close[i]->saddle = saddle_at(close[i] - tracks.data(), trails[i]->points.back());
      return close[i]->saddle || heads_apart(tracer, *trails[i]) > farthest_heads;
    });
    std::erase_if(active, [](const EdgeTrack* track) { return track->saddle.has_value(); });
    narrow_heads(tracer, labeller, active);
    for (EdgeTrack* track : active) {
      const auto period = time_of_loop(tracer, track->trail);
      if (period) track->cycle = shoot_cycle(tracer, track->trail.points.back(), *period);
      if (track->cycle && track->cycle->stable) track->cycle.reset();
    }
    std::erase_if(active, [](const EdgeTrack* track) { return track->cycle.has_value(); });
  }
}

}  // namespace acflow
