// Requests to the readers.
#include "engine/tasks/reading.h"

#include "engine/plan/timings.h"

namespace covey::engine {

Key target_column_key() {
  return {.name = "data.target_column",
          .type = Key::Type::text,
          .help = "A table's column of labels or values, by name or by number from 1"};
}

Key header_key() {
  return {.name = "data.header",
          .type = Key::Type::flag,
          .help = "Whether a table's first row names its columns; if not set, covey works it out"};
}

Key decimal_key() {
  return {.name = "data.decimal",
          .type = Key::Type::text,
          .words = {"point", "comma"},
          .help = "A table's decimal mark; once it is set, digits may be grouped, as in 1,234.5"};
}

io::TableFormat table_format(const ResolvedSpec& spec) {
  const auto is_set = [&](const char* key) { return spec.has(key) && !spec[key].empty(); };
  io::TableFormat format;
  if (is_set("data.header")) format.has_header = spec["data.header"].flag();
  if (is_set("data.decimal")) {
    const bool is_comma = spec["data.decimal"].text() == "comma";
    format.decimal = is_comma ? io::DecimalMark::comma : io::DecimalMark::point;
  }
  return format;
}

io::SetRequest set_request(const ReadRequest& request, const ResolvedSpec& spec) {
  const bool has_column = spec.has("data.target_column") && !spec["data.target_column"].empty();
  return {.paths = request.paths,
          .split = request.split,
          .targets = request.targets,
          .target_column = has_column ? spec["data.target_column"].text() : "",
          .format = table_format(spec)};
}

io::Services services_of(Runtime& runtime) {
  const auto progress = [&runtime, current = std::string(), watch = Stopwatch()](
                            const char* phase, Index done, Index total) mutable {
    if (std::exchange(current, phase) != phase) watch = {};
    const auto files = static_cast<double>(done);
    const double fraction = total > 0 ? files / static_cast<double>(total) : 0;
    if (!runtime.report({phase, fraction, files, watch.seconds()}))
      throw Interrupted("interrupted");
  };
  return {.note = [&runtime](const std::string& text) { runtime.note(text); },
          .warn = [&runtime](const std::string& text) { runtime.warn(text); },
          .progress = progress,
          .for_each =
              [&runtime](Index count, const std::function<void(Index)>& body) {
                runtime.pool().for_each(count, [&](Index i, int /*thread*/) { body(i); });
              }};
}

std::string source_of(const ReadRequest& request) {
  return request.paths.front().string() +
         (request.paths.size() > 1 ? " and the paths after it" : "");
}

std::vector<double> reals_of(const Value& value) {
  if (!value.is_list()) return {value.real()};
  std::vector<double> reals;
  for (const Value& each : value.list()) reals.push_back(each.real());
  return reals;
}

std::vector<std::string> texts_of(const Value& value) {
  if (!value.is_list()) return {value.text()};
  std::vector<std::string> texts;
  for (const Value& each : value.list()) texts.push_back(each.text());
  return texts;
}

}  // namespace covey::engine
