// Tells images, tables and sequences apart.
#include <algorithm>

#include "io/bases.h"
#include "io/column_names.h"
#include "io/fasta.h"
#include "io/numbers.h"
#include "io/sets/arrays.h"
#include "io/sets/sets.h"
#include "io/sets/sheet.h"
#include "io/sets/sources.h"

namespace covey::io {
namespace {

/// Short words do not count beside other cells, since "cat" and "tag" are spelled with bases.
bool has_sequence_cell(const TableRow& row) {
  const std::size_t shortest = row.cells.size() == 1 ? 1 : 8;
  return std::ranges::any_of(row.cells, [shortest](const std::string& cell) {
    return cell.size() >= shortest && resembles_sequence(cell);
  });
}

DataKind kind_of_text(const std::filesystem::path& file) {
  if (LineReader lines(file); is_fasta(lines)) return DataKind::sequences;
  const Sheet sheet(file);
  if (sheet.picture_column()) return DataKind::images;
  const auto names_sequences = [](const std::string& name) {
    return classify_column_name(name) == ColumnName::sequence;
  };
  const std::span<const TableRow> rows = sheet.sample();
  const auto column = static_cast<std::size_t>(
      std::ranges::find_if(sheet.header().names, names_sequences) - sheet.header().names.begin());
  const bool is_named = column < sheet.header().names.size() && column < rows[0].cells.size() &&
                        !parse_number(rows[0].cells[column]);
  return is_named || 2 * std::ranges::count_if(rows, has_sequence_cell) > std::ssize(rows)
             ? DataKind::sequences
             : DataKind::table;
}

}  // namespace

DataKind kind_of(const SetRequest& request) {
  const Sources sources = find_sources(request, DataKind::images);
  const Source& first = sources.all[0];
  if (first.kind == Source::Kind::array) {
    // The labels may be listed first.
    const auto holds_images = [](const Source& source) {
      return source.kind == Source::Kind::array && array_shape(source).size() > 2;
    };
    return std::ranges::any_of(sources.all, holds_images) ? DataKind::images : DataKind::table;
  }
  if (first.kind != Source::Kind::text) return DataKind::images;
  std::error_code ignored;
  return std::filesystem::is_regular_file(first.path, ignored) ? kind_of_text(first.path)
                                                               : DataKind::table;
}

}  // namespace covey::io
