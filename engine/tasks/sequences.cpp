// The task for DNA and RNA.
#include <algorithm>
#include <bit>
#include <map>

#include "engine/ops/ops.h"
#include "engine/tasks/reading.h"
#include "io/checksum.h"
#include "io/data_paths.h"

namespace covey::engine {
namespace {

using kernels::BaseRange;

/// Lengths and window numbers are 32-bit, and padding adds to them.
constexpr Index kMostBases = Index{1} << 30;

constexpr Index kWidestPeak = 1'000'000;
constexpr Index kLengthNotWorthSorting = 128;
constexpr Index kPiecesPerLot = 1 << 20;

/// Pieces of sequences that are scored together.
struct Lot {
  std::vector<BaseRange> ranges;
  std::vector<Index> owners;
  Index longest = 0;
};

const SequenceRows& sequences_of(const Dataset& data) {
  const auto* rows = std::get_if<SequenceRows>(&data.data().inputs);
  require(rows != nullptr, "the model takes sequences, but was given {}", kind_of_rows(data));
  return *rows;
}

Index learned_positions(const Settings& learned) {
  const auto found = learned.find("positions");
  return found == learned.end() ? 1 : found->second.integer();
}

/// Rows are padded at least as far as in training, so that any model that could be trained fits.
Inputs inputs_for(const Dataset& data, Table ranges, Index longest, const Settings& learned) {
  const std::string& source = data.data().source;
  require(longest <= kMostBases, "{}: a sequence has {} bases, and the limit is {}", source,
          longest, kMostBases);
  const Index trained = learned_positions(learned);
  const Index positions = std::max(longest, trained);
  const Index count = ranges.bytes / Index{sizeof(BaseRange)};
  return {.rows = count,
          .row_elements = positions * kernels::kBases,
          .tables = {std::move(ranges),
                     Table::of(std::make_shared<Dataset>(data), sequences_of(data).bases)},
          .record =
              [positions](Tensor rows) {
                Graph& graph = rows.graph();
                const Tensor row_ranges = graph.table(kFirstInputTable);
                return one_hot(
                    gather_bases(rows, row_ranges, graph.table(kFirstInputTable + 1), positions));
              },
          .too_long = longest <= trained
                          ? ""
                          : fmt::format("{}: a sequence has {} bases, but the model has weights "
                                        "for each position and was trained on at most {}",
                                        source, longest, trained)};
}

std::string describe_lengths(const io::Sequences& file) {
  Index shortest = kMostBases;
  Index longest = 0;
  for (Index row = 0; row < file.rows(); ++row) {
    shortest = std::min(shortest, file.starts[row + 1] - file.starts[row]);
    longest = std::max(longest, file.starts[row + 1] - file.starts[row]);
  }
  return shortest == longest ? fmt::format("{}", longest)
                             : fmt::format("{} to {}", shortest, longest);
}

/// A file that was found in a folder is shown from that folder on, to tell which split it is of.
std::string shown_name(const std::filesystem::path& file, const ReadRequest& request) {
  for (const std::filesystem::path& given : request.paths) {
    const std::filesystem::path folder = given.has_filename() ? given : given.parent_path();
    if (file.string().starts_with((folder / "").string())) {
      return (folder.filename() / file.lexically_relative(folder)).string();
    }
  }
  return io::shown_path(file.filename());
}

io::SequenceOptions sequence_options(const ReadRequest& request, const ResolvedSpec& spec) {
  const auto text = [&](const char* key) { return spec[key].empty() ? "" : spec[key].text(); };
  return {.sequence_column = text("data.sequence_column"),
          .target_column = text("data.target_column"),
          .read_targets = request.targets,
          .positive_label = text("data.positive_label"),
          .format = table_format(spec),
          .genome = text("data.genome"),
          .peak_width = spec["data.peak_width"].integer(),
          .skip_unreadable = spec["data.skip_unreadable"].flag()};
}

class SequenceTask final : public TaskDefinition {
 public:
  std::vector<Key> keys() const override {
    using enum Key::Type;
    // clang-format off
    return {
      {.name = "model.window", .type = integer, .fallback = 0, .min = 0, .max = kMostBases,
       .help = "Predicts by the best window of this many bases; 0 scores a sequence whole"},
      {.name = "data.alphabet", .type = text, .fallback = "auto", .words = {"auto", "dna", "rna"},
       .help = "auto takes training data with more U than T for RNA"},
      {.name = "data.negatives", .type = paths,
       .help = "Negative sequences; without any, the positives are shuffled to make them"},
      {.name = "data.min_negatives", .type = integer, .fallback = 100000, .min = 1, .max = 1e8,
       .help = "The fewest shuffles to make for training; each positive gets as many"},
      {.name = "data.sequence_column", .type = text,
       .help = "A table's column of sequences, by name or by number from 1"},
      target_column_key(), header_key(), decimal_key(),
      {.name = "data.positive_label", .type = text,
       .help = "The label of the positives, unless it is 1, pos, yes or the like; all others are negatives"},
      {.name = "data.genome", .type = paths,
       .help = "The FASTA file that peaks in BED or narrowPeak files lie in",
       .check = [](const Value& value) { return value.is_list() ? "it takes one path" : ""; }},
      {.name = "data.peak_width", .type = integer, .fallback = 101, .min = 0, .max = kWidestPeak,
       .help = "The bases taken around each peak's summit or middle; 0 takes peaks whole"},
      {.name = "data.skip_unreadable", .type = flag, .fallback = false,
       .help = "Whether peaks outside the genome, or undecodable images, are left out with a warning"},
    };
    // clang-format on
  }

  Dataset read(const ReadRequest& request, const ResolvedSpec& spec,
               Runtime& runtime) const override {
    const std::vector<std::filesystem::path> files = io::data_files(request.paths, request.split);
    std::vector<io::Sequences> contents =
        io::read_sequence_files(files, sequence_options(request, spec), services_of(runtime));
    auto data = std::make_shared<Dataset::Data>();
    data->source = files.front().string() + (files.size() > 1 ? " and the files after it" : "");
    auto& rows = data->inputs.emplace<SequenceRows>();
    for (std::size_t i = 0; i < files.size(); ++i) {
      const std::filesystem::path& path = files[i];
      io::Sequences file = std::move(contents[i]);
      require(rows.ranges.empty() || file.targets.empty() == data->targets.empty(),
              "{} and {} cannot be read together: only one of them has labels or values",
              files.front().string(), path.string());
      runtime.note(fmt::format("{}: {} sequence{} of {} bases ({})", shown_name(path, request),
                               file.rows(), file.rows() == 1 ? "" : "s", describe_lengths(file),
                               file.layout));
      if (!file.names.empty()) data->names.resize(rows.ranges.size());
      std::ranges::move(file.names, std::back_inserter(data->names));
      data->targets.insert(data->targets.end(), file.targets.begin(), file.targets.end());
      rows.append(file);
    }
    return Dataset(std::move(data));
  }

  Settings learn(const Dataset& train, ResolvedSpec& spec,
                 const Runtime& /*runtime*/) const override {
    const SequenceRows& rows = sequences_of(train);
    if (spec["data.alphabet"].text() == "auto")
      spec.settle("data.alphabet", rows.u_count > rows.t_count ? "rna" : "dna");
    return {{"positions", rows.longest()}};
  }

  Settings assume(ResolvedSpec& /*spec*/, Index /*inputs*/) const override { return {}; }

  Inputs inputs(const Dataset& data, const Settings& learned,
                const ResolvedSpec& /*spec*/) const override {
    const SequenceRows& rows = sequences_of(data);
    return inputs_for(data, Table::of(std::make_shared<Dataset>(data), rows.ranges), rows.longest(),
                      learned);
  }

  /// Every window is a row of its own, padded by itself; a shorter sequence is one window. Pieces
  /// of like length go together, so that one long sequence does not pad all the others.
  bool cut(const Dataset& data, const Settings& learned, const Settings& settings,
           const std::function<void(const Inputs&)>& take) const override {
    const SequenceRows& rows = sequences_of(data);
    const Index window = settings.at("model.window").integer();
    const Index padded_anyway = std::max(learned_positions(learned), kLengthNotWorthSorting);
    const auto size_class = [&](Index length) {
      return std::bit_width(static_cast<std::uint64_t>((length - 1) / padded_anyway));
    };
    if (window == 0 && size_class(rows.longest()) == 0) return false;

    std::map<std::uint64_t, Lot> lots;
    const auto pass_on = [&](Lot& lot) {
      const auto ranges = std::make_shared<std::vector<BaseRange>>(std::move(lot.ranges));
      Inputs inputs = inputs_for(data, Table::of(ranges, *ranges), lot.longest, learned);
      inputs.owners = std::move(lot.owners);
      lot = {};
      take(inputs);
    };
    for (Index row = 0; row < data.rows(); ++row) {
      const BaseRange whole = rows.ranges[row];
      const Index length = window > 0 ? std::min(window, whole.length) : whole.length;
      Lot& lot = lots[size_class(length)];
      for (Index at = 0; at + length <= whole.length; ++at) {
        lot.ranges.push_back({whole.start + at, length});
        lot.owners.push_back(row);
        lot.longest = std::max(lot.longest, length);
        if (std::ssize(lot.ranges) == kPiecesPerLot) pass_on(lot);
      }
    }
    for (auto& [size, lot] : lots) {
      if (!lot.ranges.empty()) pass_on(lot);
    }
    return true;
  }

  Dataset example(const Settings& /*learned*/, const ResolvedSpec& /*spec*/) const override {
    return Dataset::from_sequences({"N"});
  }

  /// A piece of DNA is the same on either strand.
  std::vector<std::uint64_t> fingerprints(const Dataset& data,
                                          const ResolvedSpec& spec) const override {
    const SequenceRows& rows = sequences_of(data);
    const bool two_strands = spec["data.alphabet"].text() != "rna";
    std::vector<std::uint64_t> result(data.rows());
    std::vector<std::uint8_t> other;
    for (Index row = 0; row < data.rows(); ++row) {
      const std::span<const std::uint8_t> bases = rows.row(row);
      result[row] = io::checksum(std::as_bytes(bases));
      if (!two_strands) continue;
      other.assign(bases.rbegin(), bases.rend());
      for (std::uint8_t& base : other) base = base == kernels::kBaseN ? base : 3 - base;
      result[row] = std::min(result[row], io::checksum(std::as_bytes(std::span(other))));
    }
    return result;
  }
};

}  // namespace

const TaskDefinition& sequence_task() {
  static const SequenceTask task;
  return task;
}

}  // namespace covey::engine
