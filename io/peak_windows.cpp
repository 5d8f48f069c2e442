// Cuts the peaks' windows from the genome, and judges whether the two belong together.
#include "io/peak_windows.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "io/bases.h"
#include "io/data_paths.h"
#include "io/genome.h"
#include "io/genome_index.h"
#include "io/limits.h"
#include "io/sets/sets.h"
#include "io/text.h"

namespace covey::io {
namespace {

constexpr std::string_view kAssemblyAdvice =
    "is data.genome the assembly that the peaks were called on?";

void turn_to_other_strand(std::span<std::uint8_t> bases) {
  std::ranges::reverse(bases);
  for (std::uint8_t& base : bases) base = base == kUnknownBase ? base : 3 - base;
}

/// The windows of one file's peaks: first as questions to the genome, and then as sequences.
class PeakWindows {
 public:
  PeakWindows(const Peaks& peaks, GenomeQuery& query, const SequenceOptions& options)
      : peaks_(&peaks), query_(&query), options_(&options) {
    for (const std::string& name : peaks.chromosomes)
      chromosomes_.push_back(&query.chromosome(name));
    const std::int64_t width = options.peak_width;
    for (const Peak& peak : peaks.rows) {
      const std::int64_t start = width > 0 ? peak.centre - width / 2 : peak.start;
      const std::int64_t end = width > 0 ? start + width : peak.end;
      if (start == end) fail(peak, "the peak has no bases; remove it, or set data.peak_width");
      bases_ += end - start;
      if (bases_ > kMaxPeakBases) {
        fail(peak, fmt::format("the windows up to here hold more bases than the limit of {}; "
                               "lower data.peak_width, or split the file",
                               kMaxPeakBases));
      }
      std::vector<Stretch>& stretches = chromosomes_[peak.chromosome]->stretches;
      places_.push_back(stretches.size());
      stretches.push_back({.start = start, .end = end});
    }
  }

  Sequences collect(const Services& services) && {
    const auto lost = static_cast<std::int64_t>(
        std::ranges::count_if(peaks_->rows, [&](const Peak& peak) { return !is_inside(peak); }));
    if (lost > 0) report_lost(lost, services);
    for (std::size_t row = 0; row < peaks_->rows.size(); ++row) {
      if (!is_inside(peaks_->rows[row])) continue;
      add_window(peaks_->rows[row], places_[row]);
      sequences_.names.push_back(peaks_->names[row]);
      if (!peaks_->targets.empty()) sequences_.targets.push_back(peaks_->targets[row]);
    }
    if (unknown_ > 0) report_unknown(services);
    sequences_.layout = layout();
    return std::move(sequences_);
  }

 private:
  std::string genome_name() const { return query_->genome().filename().string(); }

  /// A peak may hang over the end, as those of MACS do, but not by its centre.
  bool is_inside(const Peak& peak) const {
    const Chromosome& chromosome = *chromosomes_[peak.chromosome];
    const std::int64_t last = options_->peak_width > 0 ? peak.centre : peak.start;
    return !chromosome.record.empty() && last < chromosome.length;
  }

  void report_lost(std::int64_t lost, const Services& services) const {
    const Peak& first =
        *std::ranges::find_if(peaks_->rows, [&](const Peak& peak) { return !is_inside(peak); });
    const Chromosome& chromosome = *chromosomes_[first.chromosome];
    std::string cause =
        fmt::format("the peak at {} lies past the end of {}, which has {} bases in {}",
                    first.centre, excerpt(chromosome.record), chromosome.length, genome_name());
    if (chromosome.record.empty()) {
      std::vector<std::string> records = query_->first_records();
      for (std::string& record : records) record = excerpt(record);
      cause = fmt::format("chromosome {} is not in {}, which opens with {}",
                          excerpt(peaks_->chromosomes[first.chromosome]), genome_name(),
                          listing(records, "and"));
    }
    const std::int64_t all = std::ssize(peaks_->rows);
    if (lost == all) fail(first, fmt::format("{}, and no peak fits; {}", cause, kAssemblyAdvice));
    if (!options_->skip_unreadable) {
      fail(first, fmt::format("{}; {} If so, set data.skip_unreadable = true to leave out {} of "
                              "the {} peaks",
                              cause, kAssemblyAdvice, lost, all));
    }
    services.warn(fmt::format("{}:{}: {}; leaving out {} of the {} peaks", peaks_->file, first.line,
                              cause, lost, all));
  }

  void add_window(const Peak& peak, std::size_t place) {
    Chromosome& chromosome = *chromosomes_[peak.chromosome];
    Stretch& stretch = chromosome.stretches[place];
    const std::string letters = std::move(stretch.letters);
    std::vector<std::uint8_t>& bases = sequences_.bases;
    const std::size_t start = bases.size();
    // N stands for what lies outside the chromosome, so that the centre keeps its place.
    const std::int64_t before = std::max<std::int64_t>(-stretch.start, 0);
    bases.resize(start + before, kUnknownBase);
    if (const std::optional<std::size_t> bad = append_bases(sequences_, letters)) {
      const std::string context =
          fmt::format("position {} of record {}", stretch.start + before + *bad + 1,
                      excerpt(chromosome.record));
      throw InputError(
          fmt::format("{}: {}", query_->genome().string(), not_a_base(letters, *bad, context)));
    }
    if (options_->peak_width > 0) bases.resize(start + options_->peak_width, kUnknownBase);
    end_row(sequences_);

    const std::span<std::uint8_t> window = std::span(bases).subspan(start);
    if (peak.reverse) turn_to_other_strand(window);
    reversed_ += peak.reverse ? 1 : 0;
    if (std::ranges::count(window, kUnknownBase) == std::ssize(window) && unknown_++ == 0)
      first_unknown_ = &peak;
  }

  void report_unknown(const Services& services) const {
    if (unknown_ == sequences_.rows()) {
      fail(*first_unknown_,
           fmt::format("every window is all N in {}; {}", genome_name(), kAssemblyAdvice));
    }
    services.warn(
        fmt::format("{}:{}: the window is all N in {}, which holds for {} of the {} "
                    "peaks; {}",
                    peaks_->file, first_unknown_->line, genome_name(), unknown_, sequences_.rows(),
                    kAssemblyAdvice));
  }

  std::string layout() const {
    std::string text = "whole peaks";
    if (options_->peak_width > 0) {
      const std::int64_t middles = std::ssize(peaks_->rows) - peaks_->summits;
      text = peaks_->summits == 0 ? "around the middles of peaks" : "around the summits of peaks";
      if (peaks_->summits > 0 && middles > 0)
        text += fmt::format(", or for {} the middle", middles);
    }
    text += ", from " + genome_name();
    if (reversed_ > 0) text += fmt::format(", {} on the minus strand", reversed_);
    return peaks_->targets.empty() ? text : text + ", " + peaks_->target_layout;
  }

  [[noreturn]] void fail(const Peak& peak, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", peaks_->file, peak.line, cause));
  }

  const Peaks* peaks_;
  const GenomeQuery* query_;
  const SequenceOptions* options_;
  std::vector<Chromosome*> chromosomes_;
  std::vector<std::size_t> places_;  ///< Of each peak's stretch, among its chromosome's.
  std::int64_t bases_ = 0;
  std::int64_t reversed_ = 0;
  std::int64_t unknown_ = 0;
  const Peak* first_unknown_ = nullptr;
  Sequences sequences_;
};

void check_genome_is_there(const std::filesystem::path& genome) {
  if (is_standard_input(genome)) return;
  std::error_code ignored;
  const std::filesystem::file_type type = std::filesystem::status(genome, ignored).type();
  const bool is_folder = type == std::filesystem::file_type::directory;
  if (!is_folder && type != std::filesystem::file_type::not_found) return;
  throw InputError(fmt::format("{}: {}; set data.genome to the genome's FASTA file",
                               genome.string(), is_folder ? "this is a folder" : "no such file"));
}

}  // namespace

std::vector<Sequences> cut_peak_windows(std::span<const Peaks> files,
                                        const SequenceOptions& options, const Services& services) {
  check_genome_is_there(options.genome);
  GenomeQuery query(options.genome);
  std::vector<PeakWindows> windows;
  for (const Peaks& peaks : files) windows.emplace_back(peaks, query, options);

  constexpr std::int64_t kPulsesPerReport = 256;
  std::int64_t pulses = 0;
  const auto pulse = [&] {
    if (++pulses % kPulsesPerReport == 0) services.progress("scan", 0, 1);
  };
  const IndexUse index = read_by_index(query, pulse);
  if (index != IndexUse::used) scan_genome(query, pulse);
  if (index == IndexUse::unfit) {
    services.warn(
        fmt::format("{}.fai does not fit its genome, which was therefore read from end to "
                    "end; `samtools faidx` makes a new index",
                    options.genome.string()));
  }

  std::vector<Sequences> result;
  result.reserve(windows.size());
  for (PeakWindows& each : windows) result.push_back(std::move(each).collect(services));
  return result;
}

}  // namespace covey::io
