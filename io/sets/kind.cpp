// Tells images, tables and sequences apart.
#include <algorithm>

#include "io/bases.h"
#include "io/column_content.h"
#include "io/column_names.h"
#include "io/fasta.h"
#include "io/peak_columns.h"
#include "io/sets/arrays.h"
#include "io/sets/columns.h"
#include "io/sets/sets.h"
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

/// Whether a cell says "sequence" or the like, and the one below it is one.
bool heads_sequences(const TableRow& row, const TableRow& below) {
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (classify_column_name(row.cells[column]) == ColumnName::sequence &&
        resembles_sequence(cell_at(below, column))) {
      return true;
    }
  }
  return false;
}

DataKind kind_of_text(const std::filesystem::path& file, const TableFormat& format) {
  LineReader lines(file);
  if (is_fasta(lines)) return DataKind::sequences;
  skip_browser_lines(lines);
  TableReader table(lines);
  if (surely_holds_peaks(table)) return DataKind::sequences;
  const std::span<const TableRow> rows = table.sample();
  const bool has_sequences =
      2 * std::ranges::count_if(rows, has_sequence_cell) >= std::ssize(rows) ||
      std::ranges::adjacent_find(rows, heads_sequences) != rows.end();
  if (!rows.empty() && has_sequences) return DataKind::sequences;
  return picture_column(Sheet(table, format, find_plain_header)) ? DataKind::images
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
  return std::filesystem::is_regular_file(first.path, ignored)
             ? kind_of_text(first.path, request.format)
             : DataKind::table;
}

}  // namespace covey::io
