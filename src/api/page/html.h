#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace modelkeep::page {

/// A piece of HTML. Markup can come only from a literal in our own source, and any text that is put into it
/// is escaped on the way. So a name from a file cannot become markup, in an element or in a quoted attribute:
///
///   Html row = Html::of("<td>{}</td><td>{:.3g}</td>{}", name, number, more_cells);
class Html {
  template <class T>
  using Piece = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

 public:
  /// The markup for `of`. It is checked while compiling, which text from a file cannot pass.
  template <class... Pieces>
  struct Markup {
    consteval Markup(const char* literal) : format(literal) {}
    fmt::format_string<Pieces...> format;
  };

  /// Markup that takes no values, and so may have braces of its own.
  struct Literal {
    consteval Literal(const char* literal) : text(literal) {}
    std::string_view text;
  };

  Html() = default;
  explicit Html(Literal markup) : markup_(markup.text) {}

  /// Each value is a number, some text, or more Html.
  template <class... Values>
  [[nodiscard]] static Html of(std::type_identity_t<Markup<Piece<Values>...>> markup,
                               const Values&... values) {
    Html html;
    html.markup_ = fmt::format(markup.format, piece(values)...);
    return html;
  }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  [[nodiscard]] bool empty() const { return markup_.empty(); }
  [[nodiscard]] std::string take() && { return std::move(markup_); }

 private:
  /// Also spells out control characters and invalid UTF-8, as is done for a terminal.
  static std::string piece(std::string_view text);
  static std::string piece(const Html& html) { return html.markup_; }
  template <class Number>
    requires(std::is_arithmetic_v<Number> && sizeof(Number) > 1)
  static Number piece(Number number) {
    return number;
  }

  std::string markup_;
};

/// A whole page, which can load nothing and run nothing.
[[nodiscard]] std::string document(std::string_view title, const Html& body);
/// A part of a page with its heading. It is empty if `content` is.
[[nodiscard]] Html section(std::string_view heading, const Html& content);

}  // namespace modelkeep::page
