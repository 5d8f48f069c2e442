// Tells the kinds of sequence file apart, by content.
#include "io/sequences.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <utility>
#include <variant>

#include "io/bases.h"
#include "io/fasta.h"
#include "io/line_reader.h"
#include "io/peak_windows.h"
#include "io/sequence_header.h"
#include "io/sequence_table.h"
#include "io/sets/services.h"
#include "io/sheet.h"

namespace covey::io {
namespace {

void refuse_other_formats(LineReader& lines) {
  const std::vector<std::string_view> first = lines.peek(3);
  if (first.empty()) return;
  if (first.size() == 3 && first[0].starts_with('@') && first[2].starts_with('+')) {
    lines.fail_file("this is FASTQ; convert it to FASTA, for example with `seqtk seq -A`");
  }
  if (first[0].starts_with("LOCUS  ") || first[0].starts_with("ID   ")) {
    if (first[0].find(" bp ") != std::string_view::npos || first[0].ends_with(" BP.")) {
      lines.fail_file("this is a GenBank or EMBL record; save it as FASTA");
    }
  }
  // Its REF column would pass for sequences.
  if (first[0].starts_with("##fileformat=VCF")) {
    lines.fail_file("this is VCF, which holds variants, not sequences");
  }
}

using SequencesOrPeaks = std::variant<Sequences, Peaks>;

SequencesOrPeaks read_table_of_either(Sheet& sheet, const SequenceOptions& options) {
  const std::optional<PeakColumns> columns = find_peak_columns(sheet, options);
  if (!columns) return read_sequence_table(sheet, options);
  if (options.genome.empty()) {
    sheet.lines().fail_file(
        "the file holds the coordinates of peaks, so a genome is needed; name its FASTA file with "
        "--set data.genome=PATH");
  }
  return read_peaks(sheet, *columns, options);
}

SequencesOrPeaks read_either(const std::filesystem::path& file, const SequenceOptions& options,
                             const Services& services) {
  LineReader lines(file);
  refuse_other_formats(lines);
  if (is_fasta(lines)) return read_fasta(lines, options);
  skip_browser_lines(lines);
  TableReader rows(lines);
  Sheet sheet(rows, options.format, [&](const TableReader& table) {
    std::optional<TableHeader> header = find_peak_header(table, options);
    return header ? std::move(*header) : find_sequence_header(table, options);
  });
  SequencesOrPeaks content = read_table_of_either(sheet, options);
  for (const std::string& warning : sheet.warnings()) services.warn(warning);
  return content;
}

}  // namespace

Sequences read_sequences(const std::filesystem::path& file, const SequenceOptions& options) {
  return std::move(read_sequence_files({&file, 1}, options, {}).front());
}

std::vector<Sequences> read_sequence_files(std::span<const std::filesystem::path> files,
                                           const SequenceOptions& options,
                                           const Services& services) {
  const Services caller = with_defaults(services);
  std::vector<Sequences> result(files.size());
  std::vector<Peaks> peaks;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < files.size(); ++i) {
    SequencesOrPeaks content = read_either(files[i], options, caller);
    if (auto* sequences = std::get_if<Sequences>(&content)) {
      result[i] = std::move(*sequences);
    } else {
      peaks.push_back(std::get<Peaks>(std::move(content)));
      places.push_back(i);
    }
  }
  if (peaks.empty()) return result;
  std::vector<Sequences> windows = cut_peak_windows(peaks, options, caller);
  for (std::size_t i = 0; i < places.size(); ++i) result[places[i]] = std::move(windows[i]);
  return result;
}

void append_sequence(Sequences& sequences, std::string_view letters, std::string_view place) {
  if (letters.empty()) throw InputError(fmt::format("{}: the sequence is empty", place));
  if (const std::optional<std::size_t> bad = append_bases(sequences, letters)) {
    throw InputError(fmt::format("{}: {}", place,
                                 not_a_base(letters, *bad, fmt::format("position {}", *bad + 1))));
  }
  end_row(sequences);
}

}  // namespace covey::io
