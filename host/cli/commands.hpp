// One function for each command, each in a file of its own. They return the exit status, and throw on errors.
#pragma once

namespace acflow::cli {

class Session;

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

int run_basins(Session& session);
int run_integrate(Session& session);
int run_compare(Session& session);
int run_equilibria(Session& session);
int run_evaluate(Session& session);
int run_check(Session& session);
int run_attractor(Session& session);
int run_fastslow(Session& session);
int run_sweep(Session& session);
int run_map(Session& session);
int run_portrait(Session& session);
int run_report(Session& session);
int run_new(Session& session);

}  // namespace acflow::cli
