// The launchers' environment variables.
#include "frontends/mpi/launcher.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <span>
#include <string_view>
#include <utility>

namespace covey::mpi {
namespace {

/// Rank and size under Open MPI's mpirun, MPICH's, and srun. mpirun comes first, since under Slurm
/// it starts its daemons with srun. A batch script has SLURM_PROCID too, but is in no step.
constexpr std::array kRankVariables{std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                    std::pair{"PMI_RANK", "PMI_SIZE"},
                                    std::pair{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

/// What --bind-to, --cpu-set, --cpu-list, --cpus-per-proc and --rankfile set.
constexpr std::array kBindingVariables{"OMPI_MCA_hwloc_base_binding_policy",
                                       "OMPI_MCA_hwloc_base_cpu_set",
                                       "OMPI_MCA_hwloc_base_cpu_list",
                                       "OMPI_MCA_rmaps_base_cpus_per_rank",
                                       "OMPI_MCA_orte_rankfile",
                                       "OMPI_MCA_rmaps_rank_file_path"};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int number_in_variable(const char* name) {
  const std::string_view text = variable(name);
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_set(const char* name) { return !variable(name).empty(); }

}  // namespace

Launcher find_launcher() {
  if (variable("COVEY_MPI") == "off") return {};
  // The shell of `srun -n 4 --pty bash` is a task, but the others run nothing that is typed there.
  const std::size_t launchers = is_set("SLURM_PTY_PORT") ? 1 : kRankVariables.size();
  for (const auto& [rank, ranks] : std::span(kRankVariables).first(launchers)) {
    const Launcher launcher{number_in_variable(rank), number_in_variable(ranks)};
    if (launcher.rank >= 0 && launcher.rank < launcher.ranks) return launcher;
  }
  return {};
}

void undo_default_binding() {
  // A mapping by socket, or with PE=N, is a binding too.
  const std::string_view mapping = variable("OMPI_MCA_rmaps_base_mapping_policy");
  const bool maps_plainly = mapping.find('=') == std::string_view::npos &&
                            (mapping.empty() || mapping.ends_with("node") || mapping == "slot");
  if (variable("COVEY_MPI") == "off" || !is_set("OMPI_MCA_orte_bound_at_launch") || !maps_plainly ||
      std::ranges::any_of(kBindingVariables, is_set))
    return;
  std::array<cpu_set_t, 16> mask{};  // One set covers only 1,024 cores.
  if (sched_getaffinity(getppid(), sizeof mask, mask.data()) == 0)
    sched_setaffinity(0, sizeof mask, mask.data());
}

}  // namespace covey::mpi
