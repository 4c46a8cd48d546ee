// The jobs that run.sh can select.
#pragma once

namespace bench {

// Against the peers.
void basins_job();
void integrate_job();
void pendulum_job();

// acflow against itself.
void threads_job();
void avx2_job();
void startup_job();
void memory_job();
void kinds_job();
void sweep_job();
void large_job();
void sobol_job();
void wide_job();

}  // namespace bench
