// Finds the known word that a misspelt one was meant to be.
#include "io/suggest.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "io/text.h"

namespace covey::io {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours each count as one.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> last(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replace = last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

std::string initials(std::string_view words) {
  std::string letters;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i == 0 || words[i - 1] == '_' || words[i - 1] == '-') letters += words[i];
  }
  return letters;
}

/// Such as "lr" for "learning_rate", and "batch" for "batch_size".
bool abbreviates(std::string_view brief, std::string_view full) {
  if (brief.size() >= 2 && brief == initials(full)) return true;
  return brief.size() >= 3 && (full.starts_with(brief) || full.ends_with("_" + std::string(brief)));
}

/// Lower is closer: the kind of likeness, then the edits between the whole words.
using Distance = std::pair<int, std::size_t>;

std::optional<Distance> distance(std::string_view word, std::string_view known) {
  const std::string_view name = last_part(word);
  const std::string_view known_name = last_part(known);
  // Measured by the last part, or any two short keys of one long section would count as close.
  const std::size_t allowed = std::max<std::size_t>(1, name.size() / 3);
  const std::size_t edits = edit_distance(word, known);
  if (edits <= 1) return Distance{0, edits};
  if (name == known_name) return Distance{1, edits};
  if (edits <= allowed) return Distance{2, edits};
  if (abbreviates(name, known_name) || abbreviates(known_name, name)) return Distance{3, edits};
  if (name.size() > 3 && edit_distance(name, known_name) <= allowed) return Distance{4, edits};
  return std::nullopt;
}

}  // namespace

std::string did_you_mean(std::string_view word, std::span<const std::string> known) {
  constexpr std::size_t kLongestSlip = 200;  // The distance takes the product of two lengths.
  if (word.size() > kLongestSlip) return "";
  const std::string lower = lower_case(word);
  const std::string* best = nullptr;
  Distance least;
  for (const std::string& candidate : known) {
    if (candidate.size() > kLongestSlip) continue;
    const std::optional<Distance> found = distance(lower, lower_case(candidate));
    if (found && (best == nullptr || *found < least)) {
      best = &candidate;
      least = *found;
    }
  }
  return best == nullptr ? "" : "; did you mean " + excerpt(*best) + "?";
}

}  // namespace covey::io
