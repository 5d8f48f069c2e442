// covey export: writes a run's model, one member, or their motifs to a file of its own.
#include <covey/error.h>
#include <covey/motifs.h>
#include <covey/predictor.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "frontends/cli/commands.h"
#include "frontends/cli/output_file.h"
#include "frontends/cli/text.h"

namespace covey::cli {
namespace {

constexpr std::size_t kMotifsToList = 10;

void export_motifs(const Program& program, const ExportArguments& arguments,
                   const Predictor& predictor, const Inputs& inputs) {
  // A model of anything else is refused by find_motifs, which says why.
  const bool reads = !inputs.data.empty() && !predictor.alphabet().empty();
  const std::vector<Motif> motifs = find_motifs(
      predictor, reads ? predictor.read(inputs.data, program.context) : Dataset(), program.context);
  if (motifs.empty()) {
    throw InputError(fmt::format(
        "{}: no filter finds a motif in these sequences; the model may have learned nothing, or "
        "they may be too few or unlike its training data",
        arguments.file));
  }
  write_meme(arguments.out, motifs, predictor);

  std::vector<Row> rows{{"motif", "importance", "sites", "consensus"}};
  for (std::size_t i = 0; i < std::min(motifs.size(), kMotifsToList); ++i) {
    const Motif& motif = motifs[i];
    rows.push_back({motif.name, fmt::format("{:.3g}", motif.importance),
                    format_integer(motif.sites), motif.consensus});
  }
  program.console.print(fmt::format(
      "Wrote {}, with {}{}:\n{}", arguments.out, format_count(std::ssize(motifs), "motif"),
      motifs.size() > kMotifsToList ? ". The most important" : "", format_table(rows)));
}

}  // namespace

void export_command(const Program& program, const ExportArguments& arguments) {
  const std::filesystem::path format = std::filesystem::path(arguments.out).extension();
  if (format != ".covey" && format != ".safetensors" && format != ".onnx" && format != ".meme") {
    throw InputError(
        fmt::format("{}: cannot export to this format; the file's name must end in .covey, "
                    ".safetensors, .onnx or .meme",
                    arguments.out));
  }
  if (format != ".meme" && !arguments.data.empty()) {
    throw InputError(fmt::format("--data gives the sequences for motifs, and {} is no .meme file",
                                 arguments.out));
  }
  const Inputs inputs{.model = arguments.file,
                      .data = {arguments.data.begin(), arguments.data.end()}};
  check_output(arguments.out, inputs);
  const Predictor predictor = Predictor::load(
      arguments.file, program.models,
      {.member = arguments.member, .overrides = assign_all({}, arguments.assignments)});
  if (format == ".meme") return export_motifs(program, arguments, predictor, inputs);

  predictor.save(arguments.out);
  const std::vector<std::string> members = predictor.members();
  program.console.print(fmt::format("Wrote {}, with {}.\n", arguments.out,
                                    members.size() == 1
                                        ? "member " + members.front()
                                        : format_count(std::ssize(members), "member")));
}

}  // namespace covey::cli
