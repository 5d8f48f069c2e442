// covey predict: for each input, a row of scores or of classes, a denoised image, or boxes.
#include <covey/error.h>
#include <covey/predictor.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <span>

#include "frontends/cli/commands.h"
#include "frontends/cli/detections.h"
#include "frontends/cli/output_file.h"
#include "frontends/cli/picture_files.h"
#include "frontends/cli/text.h"

namespace covey::cli {
namespace {

namespace fs = std::filesystem;

/// A table goes out in pieces of about this size, since its text is several times its numbers.
constexpr std::size_t kPieceBytes = 1 << 20;

/// A name may come from a file in which tabs and line ends are ordinary characters.
std::string as_cell(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return letter == '\t' || letter == '\n' || letter == '\r'; }, ' ');
  return name;
}

/// With the fewest digits that read back as the same float.
void append_cell(std::string& text, double number) {
  std::array<char, 32> cell{'\t'};
  text.append(cell.data(), std::to_chars(&cell[1], cell.data() + cell.size(),
                                         static_cast<float>(number), std::chars_format::general)
                               .ptr);
}

/// The columns that follow a row's name.
class Columns {
 public:
  Columns(const Predictor& predictor, const PredictArguments& arguments)
      : classes_(predictor.classes()), classifies_(predictor.classifies()), raw_(arguments.raw) {
    std::ranges::transform(classes_, classes_.begin(), as_cell);
  }

  std::size_t outputs() const { return std::max<std::size_t>(classes_.size(), 1); }

  std::string header() const {
    if (classes_.empty()) return classifies_ ? "\tscore\tprobability" : "\tscore";
    std::string text = "\tclass\tprobability";
    for (const std::string& name : classes_) text += (raw_ ? "\tlogit_" : "\tp_") + name;
    return text;
  }

  void append(std::string& text, std::span<const float> row) const {
    if (classes_.empty()) {
      append_cell(text, row[0]);
      if (classifies_) append_cell(text, 1 / (1 + std::exp(-double{row[0]})));
      return;
    }
    const auto best = std::ranges::max_element(row);
    const auto odds = [&](double logit) { return std::exp(logit - *best); };
    double sum = 0;
    for (const float logit : row) sum += odds(logit);
    text += '\t' + classes_[best - row.begin()];
    append_cell(text, 1 / sum);
    for (const float logit : row) append_cell(text, raw_ ? logit : odds(logit) / sum);
  }

 private:
  std::vector<std::string> classes_;
  bool classifies_;
  bool raw_;
};

void write_table(const Columns& columns, const Dataset& data, std::span<const float> outputs,
                 const std::function<void(std::string_view)>& write) {
  std::string text = "name" + columns.header() + "\n";
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    text += as_cell(data.name(row));
    columns.append(text, outputs.subspan(row * columns.outputs(), columns.outputs()));
    text += '\n';
    if (text.size() < kPieceBytes) continue;
    write(text);
    text.clear();
  }
  write(text);
}

void predict_table(const Program& program, const PredictArguments& arguments,
                   const Predictor& predictor, const Inputs& inputs) {
  if (!arguments.out.empty()) check_output(arguments.out, inputs);
  const Dataset data = predictor.read(inputs.data, program.context);
  const std::vector<float> outputs = predictor.predict(data, program.context);
  const Columns columns(predictor, arguments);
  if (arguments.out.empty()) {
    write_table(columns, data, outputs,
                [&](std::string_view text) { program.console.print(text); });
    return;
  }
  OutputFile file(arguments.out);
  write_table(columns, data, outputs, [&](std::string_view text) { file.write(text); });
  file.close();
  const std::string rows = format_count(data.rows(), columns.outputs() > 1 ? "row" : "score");
  program.console.report({.text = fmt::format("wrote {} to {}", rows, arguments.out)});
}

void predict_images(const Program& program, const PredictArguments& arguments,
                    const Predictor& predictor, const Inputs& inputs) {
  if (arguments.out.empty()) {
    throw InputError(fmt::format(
        "{} is a denoiser, which writes images; add --out FOLDER, or for one image --out FILE.png",
        arguments.file));
  }
  const Dataset data = predictor.read(inputs.data, program.context);
  const PictureFiles files("--out", arguments.out, data, inputs);
  const auto write = [&](std::int64_t row, const Image& image) { files.write(row, image); };
  predictor.denoise(data, write, program.context);
  program.console.report(
      {.text = fmt::format("wrote {} to {}", format_count(data.rows(), "image"), arguments.out)});
}

}  // namespace

void predict_command(const Program& program, const PredictArguments& arguments) {
  const Inputs inputs{.model = arguments.file,
                      .data = {arguments.inputs.begin(), arguments.inputs.end()}};
  const Predictor predictor = Predictor::load(
      arguments.file, program.models,
      {.member = arguments.member, .overrides = assign_all({}, arguments.assignments)});
  if (predictor.detects()) return predict_boxes(program, arguments, predictor, inputs);
  if (arguments.json || !arguments.draw.empty()) {
    throw InputError(fmt::format("{} is for a detector's boxes, and {} is no detector",
                                 arguments.json ? "--json" : "--draw", arguments.file));
  }
  (predictor.denoises() ? predict_images : predict_table)(program, arguments, predictor, inputs);
}

}  // namespace covey::cli
