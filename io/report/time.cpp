// Where the time went.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/report/sections.h"
#include "io/run_file.h"

namespace covey::io::report {

Html time_part(const RunRecord& run) {
  const auto seconds = [&](const std::string& name) {
    const double number = run.number("seconds." + name);
    return number > 0 ? number : 0;
  };
  struct Stage {
    const char* name;
    double seconds;
    Html detail{};
  };
  std::vector<Stage> stages{{"Loading", seconds("load")},
                            {"Training", seconds("train")},
                            {"Validating and testing", seconds("validate")},
                            {"Saving", seconds("checkpoint")}};
  if (seconds("scan") + seconds("decode") > 0) {
    stages[0].detail = fmt::format("{} listing files, {} decoding them", duration(seconds("scan")),
                                   duration(seconds("decode")));
  }
  if (seconds("train") > 0 && run.number("samples") > 0)
    stages[1].detail = whole(run.number("samples") / seconds("train")) + " samples/s";
  if (seconds("data_wait") >= 0.005)
    stages[1].detail += ", " + duration(seconds("data_wait")) + " waiting for data";
  // Several workers' stages overlap, so they may come to more than the whole.
  double sum = 0;
  for (const Stage& stage : stages) sum += stage.seconds;
  const double total = std::max(sum, seconds("total"));
  if (total == 0) return "";
  if (total - sum > total / 100) stages.push_back({"Other", total - sum});

  Html bar;
  Html rows;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const auto& [name, own, detail] = stages[i];
    const std::string style = i < 4 ? fmt::format("c{}", (i + 3) % 4) : "rest";
    bar += fmt::format(R"(<i class="{}" style="width:{:.2f}%"></i>)", style, 100 * own / total);
    rows += table_row({fmt::format("<i class=\"{}\"></i>{} <span>{}</span>", style, name, detail),
                       duration(own), percent(own / total)});
  }
  const Value& workers = field_of(run.fields, "workers");
  const std::size_t count = workers.is_list() ? workers.list().size() : 1;
  return "<div class=\"bar\">" + bar + "</div>\n" + table({}, rows, "stages") +
         (count > 1 ? note(fmt::format("Of the {} workers, the slowest counts in each.", count))
                    : "");
}

}  // namespace covey::io::report
