// Reads FASTA.
#include "io/fasta.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/bases.h"
#include "io/sequence_targets.h"
#include "io/text.h"

namespace covey::io {
namespace {

bool is_skipped(std::string_view line) {
  return line.empty() || line.starts_with(';') || line.starts_with('#');
}

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if(text, is_space)};
}

void append_line(Sequences& sequences, std::string_view line, const LineReader& lines) {
  if (!append_bases(sequences, line)) return;
  // Some tools write bases in blocks of ten.
  while (!line.empty()) {
    const std::string_view block = first_word(line);
    if (const std::optional<std::size_t> bad = append_bases(sequences, block)) {
      lines.fail(not_a_base(block, *bad, "record " + excerpt(sequences.names.back())));
    }
    line = trim(line.substr(block.size()));
  }
}

void end_record(Sequences& sequences, std::int64_t header_line, const LineReader& lines) {
  if (std::ssize(sequences.bases) == sequences.starts.back()) {
    lines.fail(header_line, fmt::format("record {} has no bases; remove it, or give its sequence",
                                        excerpt(sequences.names.back())));
  }
  end_row(sequences);
}

void take_names_as_labels(Sequences& sequences) {
  // Two records may just be numbered 0 and 1.
  if (sequences.rows() <= 2) return;
  std::optional<std::vector<float>> labels = labels_of_words(sequences.names);
  if (!labels || std::ranges::min(*labels) == std::ranges::max(*labels)) return;
  sequences.targets = std::move(*labels);
  sequences.layout = "FASTA, with the labels in its headers";
}

}  // namespace

bool is_fasta(LineReader& lines) {
  constexpr std::size_t kLinesToSearch = 1000;
  for (const std::string_view line : lines.peek(kLinesToSearch)) {
    if (!is_skipped(trim(line))) return trim(line).starts_with('>');
  }
  return false;
}

Sequences read_fasta(LineReader& lines, const SequenceOptions& options) {
  Sequences sequences;
  sequences.layout = "FASTA";
  std::int64_t header_line = 0;
  while (const std::optional<std::string_view> next = lines.next()) {
    const std::string_view line = trim(*next);
    if (is_skipped(line)) continue;
    if (line.starts_with('>')) {
      if (header_line > 0) end_record(sequences, header_line, lines);
      header_line = lines.line_number();
      sequences.names.emplace_back(first_word(trim(line.substr(1))));
    } else {
      if (header_line == 0) lines.fail("expected a FASTA header, which opens with '>'");
      append_line(sequences, line, lines);
    }
  }
  if (header_line == 0) lines.fail_file("the file holds no sequences");
  end_record(sequences, header_line, lines);
  if (options.read_targets && options.target_column != "none") take_names_as_labels(sequences);
  return sequences;
}

}  // namespace covey::io
