// Reading a run's folder to go on with it.
#include "engine/sweep/resume.h"

#include <covey/version.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "engine/ops/ops.h"
#include "engine/spec/keys.h"
#include "engine/sweep/halving.h"
#include "io/checkpoint.h"
#include "io/checksum.h"
#include "io/run_file.h"
#include "io/run_folder.h"
#include "kernels/cpu/cpu.h"

namespace covey {
namespace engine {
namespace {

namespace fs = std::filesystem;
using io::field_of;

/// The checkpoints say enough without it, so a run.json that is lost or damaged is an empty one.
Settings run_file_if_sound(const fs::path& folder) {
  try {
    return fs::exists(folder / io::kRunFile) ? io::read_run_file(folder) : Settings();
  } catch (const io::DamagedFile&) {
    return {};
  }
}

Value::List as_list(const Value& value) {
  if (value.empty()) return {};
  return value.is_list() ? value.list() : Value::List{value};
}

std::string option_for(const std::string& key) {
  const bool has_flag = key == "data.train" || key == "data.valid" || key == "data.test";
  return has_flag ? "--" + key.substr(key.find('.') + 1) + " PATH" : "--set " + key + "=PATH";
}

/// A path that is gone may still be where it was as seen from the run's folder.
Value where_it_is_now(const std::string& key, const io::SpecEntry& entry, const fs::path& folder,
                      const Value& folder_then) {
  Value::List paths = as_list(entry.value);
  for (Value& path : paths) {
    std::error_code ignored;
    require(path != Value("-"), "{}: {} came from standard input; give it again with {}",
            entry.place, key, option_for(key));
    if (!path.is_text() || fs::exists(entry.folder / path.text(), ignored)) continue;
    const fs::path from_folder =
        folder_then.is_text() ? fs::path(path.text()).lexically_relative(folder_then.text()) : "";
    const fs::path moved = (fs::absolute(folder) / from_folder).lexically_normal();
    require(!from_folder.empty() && fs::exists(moved, ignored),
            "{}: {} is {}, which is gone; if it has moved, say where with {}", entry.place, key,
            path.text(), option_for(key));
    path = moved.string();
  }
  return entry.value.is_list() ? Value(paths) : paths.front();
}

bool names_input(const Model& model, const std::string& name) {
  const auto is_it = [&](const Key& key) {
    return key.name == name && key.type == Key::Type::paths;
  };
  return name != "data.cache" && (std::ranges::any_of(common_keys(), is_it) ||
                                  std::ranges::any_of(definition_of(model.task).keys(), is_it));
}

/// Whether a key may change in the course of a run.
bool may_change(const std::string& key) {
  return key.starts_with("sweep.trials") || key == "train.checkpoint_seconds" ||
         key.starts_with("data.cache") || key.starts_with("engine.");
}

/// `source` has `entries` as the run's spec.
void check_same_spec(const Job& job, const io::SpecEntries& entries, const fs::path& source) {
  const ResolvedSpec stored(job.model, definition_of(job.model.task).keys(), {}, entries);
  const Terms then = stored.terms();
  const Terms now = job.spec.terms();
  Terms both = then;
  both.insert(now.begin(), now.end());
  for (const auto& term : both) {
    const std::string& key = term.first;
    const auto in = [&](const Terms& terms) {
      return terms.contains(key) ? terms.at(key) : "not set";
    };
    if (may_change(key) || in(then) == in(now)) continue;
    job.spec.refuse(key,
                    fmt::format("{} is {}, but {} has {}; a run keeps its spec, so start a new "
                                "one to change it",
                                key, in(now), source.string(), in(then)));
  }
  const Index trials = stored["sweep.trials"].integer();
  const Index trials_now = job.spec["sweep.trials"].integer();
  if (trials_now < trials) {
    job.spec.refuse("sweep.trials",
                    fmt::format("sweep.trials is {}, but the run has {}; it can only be raised",
                                trials_now, trials));
  }
  // Halving's decisions stand only while it knows among how many trials it made them.
  const std::vector<Index> counts_then = trial_counts(stored);
  std::vector<Index> counts_now = trial_counts(job.spec);
  counts_now.resize(counts_then.size());
  if (job.spec["sweep.halving"].integer() < 2 || counts_now == counts_then) return;
  job.spec.refuse("sweep.trials",
                  fmt::format("the number of trials does not follow from that in {}; with halving, "
                              "leave spec.toml as it was, and raise it with --set sweep.trials=N",
                              source.string()));
}

void check_same_data(const Job& job, const Settings& then) {
  Settings both = then;
  both.insert(job.data.checksums.begin(), job.data.checksums.end());
  for (const auto& part : both) {
    const Value& before = field_of(then, part.first);
    const Value& now = field_of(job.data.checksums, part.first);
    if (before == now) continue;
    const std::string key = key_of_checksum(part.first);
    require(!before.empty(), "the run began without {}, so it cannot be added", key);
    require(!now.empty(), "the run began with {}, which is missing now", key);
    std::vector<std::string> paths;
    if (job.spec.has(key)) {
      for (const Value& path : as_list(job.spec[key])) paths.push_back(path.text());
    }
    const bool has_genome =
        key.starts_with("data.") && job.spec.has("data.genome") && !job.spec["data.genome"].empty();
    throw InputError(fmt::format(
        "{}{}{}{} has changed since the run began: its checksum is {}, and was {}. Give the "
        "data as it was with {}, or start a new run",
        fmt::join(paths, ", "), paths.empty() ? "" : ": ", key, has_genome ? " or data.genome" : "",
        to_string(now), to_string(before), option_for(key)));
  }
}

Settings checksums_in(const Settings& fields) {
  constexpr std::string_view kBefore = "data.";
  constexpr std::string_view kAfter = ".checksum";
  Settings checksums;
  for (const auto& [key, value] : fields) {
    if (key.starts_with(kBefore) && key.ends_with(kAfter))
      checksums[key.substr(kBefore.size(), key.size() - kBefore.size() - kAfter.size())] = value;
  }
  return checksums;
}

/// Returns the id of the run that wrote them, which must be `id` unless that is "".
std::string check_checkpoints(const Job& job, std::string id) {
  for (const fs::path& file : io::list_shelf_files(job.options.out)) {
    try {
      const io::Checkpoint checkpoint = io::read_description(file);
      if (id.empty()) id = checkpoint.run;
      require(checkpoint.run == id && checkpoint.model == job.model.name,
              "{} holds {} from run {}, but this is {} in run {}; move that file away, and the "
              "members that belong in it are trained again",
              file.string(), checkpoint.model, checkpoint.run, job.model.name, id);
      check_same_spec(job, io::parse_spec(checkpoint.spec, file.string(), "/"), file);
      check_same_data(job, checkpoint.data);
    } catch (const io::DamagedFile&) {  // NOLINT(bugprone-empty-catch): its shelf will say so.
    }
  }
  return id;
}

void warn_of_other_arithmetic(const Job& job, const Settings& fields) {
  for (const auto& [key, now] : arithmetic_of(job)) {
    const Value& then = field_of(fields, key);
    // More trials may bring more kernels.
    const auto is_in_use = [in_use = as_list(now)](const Value& each) {
      return std::ranges::count(in_use, each) > 0;
    };
    if (std::ranges::all_of(as_list(then), is_in_use)) continue;
    job.runtime.warn(
        fmt::format("{}. The run goes on, but its weights are no longer bit for bit those of one "
                    "that was never stopped",
                    now.is_list() ? "some kernels that the run has used are not in use now"
                                  : fmt::format("the run's {} was {}, and is {} now", key,
                                                to_string(then), to_string(now))));
    return;
  }
}

/// The one thing about a run that is not decided by its spec.
std::string new_run_id() {
  std::random_device entropy;
  return io::to_hex((std::uint64_t{entropy()} << 32) | entropy()).substr(0, 12);
}

Past past_in(const Settings& fields) {
  const auto number = [&](std::string_view key) {
    return field_of(fields, key).is_number() ? field_of(fields, key).real() : 0;
  };
  return {.id = field_of(fields, "id").is_text() ? field_of(fields, "id").text() : "",
          .resumes = static_cast<Index>(std::clamp(number("resumes"), 0.0, 1e9)) + 1,
          .seconds = {.total = number("seconds.total"),
                      .load = number("seconds.load"),
                      .scan = number("seconds.scan"),
                      .decode = number("seconds.decode"),
                      .train = number("seconds.train"),
                      .data_wait = number("seconds.data_wait"),
                      .validate = number("seconds.validate"),
                      .checkpoint = number("seconds.checkpoint")},
          .samples = number("samples")};
}

/// Notes the count that the run had, if halving needs to know that it was raised.
void note_raise(const io::SpecEntries& stored, io::SpecEntries& entries) {
  const auto value_in = [](const io::SpecEntries& each, std::string_view key) {
    return each.contains(key) ? each.find(key)->second.value : Value();
  };
  const Value halving = value_in(stored, "sweep.halving");
  const Value trials = value_in(stored, "sweep.trials");
  if (!halving.is_integer() || halving.integer() < 2 || trials.empty() ||
      trials == value_in(entries, "sweep.trials"))
    return;
  Value::List before = as_list(value_in(stored, "sweep.trials_before"));
  before.push_back(trials);
  entries["sweep.trials_before"] = {.value = before};
}

}  // namespace

Orders orders_for(const Model& model, const Spec& spec, const TrainOptions& options) {
  Orders orders{model, spec.data().entries, options};
  if (!options.resume) return orders;
  require(!options.out.empty(), "to resume, `out` must name the run folder");
  const Settings fields = run_file_if_sound(options.out);
  const Value& only = field_of(fields, "only");
  orders.options.only = only.is_text() ? only.text() : "";
  orders.model.preset = "";  // A later release's may differ.

  const Value& device = field_of(fields, "device");
  if (options.context.device == "auto" && device.is_text() && device.text().starts_with("cpu"))
    orders.options.context.device = "cpu";

  const io::SpecEntries stored = io::read_spec(options.out / io::kSpecFile);
  for (const auto& [key, entry] : stored) {
    const auto [placed, is_new] = orders.entries.emplace(key, entry);
    if (is_new && names_input(model, key))
      placed->second.value = where_it_is_now(key, entry, options.out, field_of(fields, "folder"));
  }
  note_raise(stored, orders.entries);
  return orders;
}

std::string target_for(const TrainOptions& options) {
  try {
    const Settings fields = options.resume ? io::read_run_file(options.out) : Settings();
    for (const std::string& target : kernels::cpu::targets()) {
      if (field_of(fields, "processor") == Value(target)) return target;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is met again, and told then.
  }
  return kernels::cpu::target();
}

Settings arithmetic_of(const Job& job) {
  const Device& device = job.runtime.device();
  Value::List kernels;  // Each once, in the order of first use.
  for (const auto& program : job.programs.all()) {
    for (const std::string& name : device.kernel_names(program->plan)) {
      if (std::ranges::count(kernels, Value(name)) == 0) kernels.emplace_back(name);
    }
  }
  return {{"version", std::string(version())},
          {"processor", device.is_host() ? kernels::cpu::target() : device.model()},
          {"libraries", device.library_versions()},
          {"kernels", kernels}};
}

Past past_of(const Job& job) {
  Past past;
  if (job.options.resume) {
    const fs::path& folder = job.options.out;
    const Settings fields = run_file_if_sound(folder);
    past = past_in(fields);
    check_same_spec(job, io::read_spec(folder / io::kSpecFile), folder / io::kSpecFile);
    if (!fields.empty()) check_same_data(job, checksums_in(fields));
    past.id = check_checkpoints(job, past.id);
    if (fields.empty() && !past.id.empty())
      job.runtime.warn("run.json is missing or damaged, and is written anew from the checkpoints");
    if (!io::list_shelf_files(folder).empty()) warn_of_other_arithmetic(job, fields);
  }
  if (past.id.empty()) past.id = new_run_id();
  return past;
}

}  // namespace engine

bool holds_complete_run(const std::filesystem::path& folder) {
  try {
    const Settings fields = io::read_run_file(folder);
    const Spec spec = Spec::load(folder / io::kSpecFile);
    if (io::field_of(fields, "state") != Value("complete") || io::is_locked(folder) ||
        io::field_of(fields, "trials") != spec.get("sweep.trials"))
      return false;
    // What is lost or damaged, a resume writes again from the checkpoints.
    io::read_checkpoint(folder / io::kBestFile);
    const Value& only = io::field_of(fields, "only");
    if (only.empty() ? spec.get("sweep.refits") != Value(0)
                     : std::filesystem::exists(folder / io::kEnsembleFile))
      io::read_checkpoint(folder / io::kEnsembleFile);
    return std::ranges::all_of(std::array{io::kTrialsFile, io::kMembersFile, io::kMetricsFile},
                               [&](auto name) { return std::filesystem::exists(folder / name); });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace covey
