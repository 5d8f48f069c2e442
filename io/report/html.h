// The small parts that the page is put together from.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace covey::io::report {

/// Markup. Text from a user or a file becomes that through escape() alone.
using Html = std::string;

/// Fit for an element or a quoted attribute, whatever the bytes are.
Html escape(std::string_view text);
/// The same, cut to about so many characters.
Html escape_short(std::string_view text, std::size_t most);
Html code(std::string_view text);

// NaN is a dash.
Html whole(double number);                           ///< "20,000"
Html counted(double number, std::string_view noun);  ///< "1 trial", "30 trials"
Html brief(double number);                           ///< Three digits: "0.00312", "1.2e-7"
Html percent(double share);
Html duration(double seconds);
Html metric_value(std::string_view metric, double value);
/// With the digits that its mean is given.
Html metric_spread(std::string_view metric, double spread, double mean);

/// Such as "AUC" for "auc".
Html metric_name(std::string_view metric);
/// A cell of trials.csv, with a real number cut to three digits.
Html setting_value(std::string_view cell);

/// Nothing, if there is no body.
Html section(std::string_view id, std::string_view title, const Html& body);
Html note(const Html& text);
Html card(const Html& title, const Html& body, std::string_view style = "");
/// Side by side where there is room. `style` is "pair", "lopsided" or "wide".
Html cards(const Html& body, std::string_view style);

/// Its first cell is the row's heading.
Html table_row(const std::vector<Html>& cells);
Html table(const std::vector<Html>& header, const Html& rows, std::string_view style = "");

/// A mark in the colour of a class of the style sheet, and what it stands for.
Html legend_item(std::string_view style, const Html& text);
Html legend(const Html& items);

}  // namespace covey::io::report
