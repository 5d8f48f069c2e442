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

/// The "0" of "s7 label=0", or the "neg" of "neg_7"; otherwise nothing.
std::string label_in_header(std::string_view header) {
  constexpr std::size_t kLongerThanALabel = 32;
  const auto is_in_word = [](char letter) { return is_letter(letter) || is_digit(letter); };
  for (const std::string_view key : {"label=", "label:", "class=", "class:"}) {
    const std::size_t place = header.find(key);
    if (place == std::string_view::npos) continue;
    const std::string_view rest = header.substr(place + key.size(), kLongerThanALabel);
    return {rest.begin(), std::ranges::find_if_not(rest, is_in_word)};
  }
  header = header.substr(0, kLongerThanALabel);
  const std::string word(header.begin(), std::ranges::find_if_not(header, is_letter));
  return word.size() > 1 ? word : "";
}

/// Returns whether the words are labels of both kinds.
bool take_as_labels(const std::vector<std::string>& words, const std::string& positive,
                    Sequences& sequences) {
  std::optional<std::vector<float>> labels = labels_of_words(words);
  const auto is_positive = [wanted = lower_case(positive)](const std::string& word) {
    return lower_case(word) == wanted ? 1.0F : 0.0F;
  };
  if (!positive.empty() && std::ranges::any_of(words, is_positive)) {
    labels.emplace(words.size());
    std::ranges::transform(words, labels->begin(), is_positive);
  }
  if (!labels || std::ranges::min(*labels) == std::ranges::max(*labels)) return false;
  sequences.targets = std::move(*labels);
  sequences.layout = "FASTA, with the labels in its headers";
  return true;
}

/// Prose above the first record. Bases there would be a record that has lost its header.
bool is_fasta_title(std::string_view line) { return !resembles_sequence(first_word(line)); }

}  // namespace

bool is_fasta(LineReader& lines) {
  constexpr std::size_t kLinesToSearch = 1000;
  constexpr std::size_t kMostTitles = 5;
  std::vector<std::string_view> first;
  for (const std::string_view line : lines.peek(kLinesToSearch)) {
    if (!is_skipped(trim(line)) && first.size() < kMostTitles + 2) first.push_back(trim(line));
  }
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (!first[i].starts_with('>')) continue;
    return i == 0 || (i + 1 < first.size() && std::ranges::all_of(first[i + 1], is_letter));
  }
  return false;
}

Sequences read_fasta(LineReader& lines, const SequenceOptions& options) {
  Sequences sequences;
  sequences.layout = "FASTA";
  const bool wants_labels = options.read_targets && options.target_column != "none";
  std::vector<std::string> labels;
  std::int64_t header_line = 0;
  while (const std::optional<std::string_view> next = lines.next()) {
    const std::string_view line = trim(*next);
    if (is_skipped(line)) continue;
    if (line.starts_with('>')) {
      if (header_line > 0) end_record(sequences, header_line, lines);
      header_line = lines.line_number();
      sequences.names.emplace_back(first_word(trim(line.substr(1))));
      if (wants_labels) labels.push_back(label_in_header(trim(line.substr(1))));
    } else if (header_line > 0) {
      append_line(sequences, line, lines);
    } else if (!is_fasta_title(line)) {
      lines.fail("these bases belong to no record; put a header above them, which opens with '>'");
    }
  }
  if (header_line == 0) lines.fail_file("the file holds no sequences");
  end_record(sequences, header_line, lines);
  // Two records may just be numbered 0 and 1.
  if (wants_labels && sequences.rows() > 2 &&
      !take_as_labels(sequences.names, options.positive_label, sequences))
    take_as_labels(labels, options.positive_label, sequences);
  return sequences;
}

}  // namespace covey::io
