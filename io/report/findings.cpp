// findings.json, which docs/report.md specifies.
#include "io/report/findings.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/json.h"
#include "io/report/files.h"

namespace covey::io::report {
namespace {

constexpr int kFindingsFormat = 1;

/// Five digits are more than a figure can show, and keep the file small.
double shortened(double number) { return number_in(fmt::format("{:.5g}", number)); }

template <std::size_t Width>
nlohmann::json rows_json(std::vector<std::array<double, Width>> rows) {
  for (auto& row : rows) std::ranges::transform(row, row.begin(), shortened);
  return rows;
}

nlohmann::json boxes_json(const std::vector<Box>& boxes) {
  std::vector<std::array<double, 6>> rows;
  rows.reserve(boxes.size());
  for (const Box& box : boxes) {
    rows.push_back(
        {box.left, box.top, box.right, box.bottom, static_cast<double>(box.label), box.score});
  }
  return rows_json(std::move(rows));
}

void check_class(double label, const Findings& findings) {
  if (!(label >= 0 && label < static_cast<double>(findings.classes.size())))
    throw InputError("it names a class that it does not list");
}

std::vector<Box> boxes_from(const nlohmann::json& list, const Findings& findings) {
  std::vector<Box> boxes;
  for (const nlohmann::json& row : list) {
    const auto [left, top, right, bottom, label, score] = row.get<std::array<float, 6>>();
    check_class(label, findings);
    boxes.push_back({left, top, right, bottom, static_cast<int>(label), score});
  }
  return boxes;
}

std::string picture_from(const nlohmann::json& json) {
  std::string url = json;
  if (!url.starts_with("data:image/")) throw InputError("a picture is no data: URL");
  return url;
}

Findings findings_from(const nlohmann::json& root) {
  if (root.at("format") != kFindingsFormat) throw InputError("a later covey has written it");
  const auto list = [&](const char* key) { return root.value(key, nlohmann::json::array()); };
  Findings findings;
  root.at("model").get_to(findings.model);
  root.at("split").get_to(findings.split);
  root.at("rows").get_to(findings.rows);
  root.at("total").get_to(findings.total);
  findings.shuffles = root.value("shuffles", false);
  findings.rna = root.value("rna", false);
  list("classes").get_to(findings.classes);
  list("roc").get_to(findings.roc);
  list("scatter").get_to(findings.scatter);
  for (const nlohmann::json& each : list("motifs")) {
    Logo& logo = findings.motifs.emplace_back();
    each.at("name").get_to(logo.name);
    each.at("importance").get_to(logo.importance);
    each.at("sites").get_to(logo.sites);
    each.at("probabilities").get_to(logo.columns);
  }
  for (const nlohmann::json& each : list("confusion")) {
    const auto [truth, predicted, rows] = each.get<std::array<std::int32_t, 3>>();
    check_class(truth, findings);
    check_class(predicted, findings);
    if (rows > 0) findings.confusion.push_back({truth, predicted, rows});
  }
  for (const nlohmann::json& each : list("denoised")) {
    findings.denoised.push_back({each.at("name"), picture_from(each.at("noisy")),
                                 picture_from(each.at("denoised")), picture_from(each.at("clean")),
                                 each.at("noisy_psnr"), each.at("denoised_psnr")});
  }
  for (const nlohmann::json& each : list("detected")) {
    findings.detected.push_back(
        {each.at("name"), picture_from(each.at("picture")), each.at("width"), each.at("height"),
         boxes_from(each.at("found"), findings), boxes_from(each.at("truth"), findings)});
  }
  return findings;
}

}  // namespace

std::string format_findings(const Findings& findings) {
  nlohmann::json root{{"format", kFindingsFormat}, {"model", findings.model},
                      {"split", findings.split},   {"rows", findings.rows},
                      {"total", findings.total},   {"shuffles", findings.shuffles},
                      {"rna", findings.rna}};
  if (!findings.classes.empty()) root["classes"] = findings.classes;
  if (!findings.roc.empty()) root["roc"] = rows_json(findings.roc);
  if (!findings.scatter.empty()) root["scatter"] = rows_json(findings.scatter);
  for (const Logo& logo : findings.motifs) {
    root["motifs"].push_back({{"name", logo.name},
                              {"importance", shortened(logo.importance)},
                              {"sites", logo.sites},
                              {"probabilities", rows_json(logo.columns)}});
  }
  for (const auto& [truth, predicted, rows] : findings.confusion)
    root["confusion"].push_back(std::array{truth, predicted, rows});
  for (const Denoised& each : findings.denoised) {
    root["denoised"].push_back({{"name", each.name},
                                {"noisy", each.noisy},
                                {"denoised", each.denoised},
                                {"clean", each.clean},
                                {"noisy_psnr", shortened(each.noisy_psnr)},
                                {"denoised_psnr", shortened(each.denoised_psnr)}});
  }
  for (const Detected& each : findings.detected) {
    root["detected"].push_back({{"name", each.name},
                                {"picture", each.picture},
                                {"width", each.width},
                                {"height", each.height},
                                {"found", boxes_json(each.found)},
                                {"truth", boxes_json(each.truth)}});
  }
  return root.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Findings read_findings(const std::filesystem::path& file) {
  const std::string text = read_text(file);
  try {
    if (is_nested_too_deeply(text)) throw InputError("it is damaged");
    return findings_from(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception&) {
    throw InputError(fmt::format("{} cannot be read, as it is damaged", kFindingsFile));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} cannot be read, as {}", kFindingsFile, error.what()));
  }
}

}  // namespace covey::io::report
