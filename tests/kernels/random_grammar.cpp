#include "tests/kernels/random_grammar.hpp"

#include <cctype>
#include <sstream>

namespace dicemill::random_models {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// The name of the rule that the text starts with, in lower case.
std::string rule_at(std::string_view text) {
  std::string rule;
  for (const char letter : text) {
    if (std::isalnum(letter) == 0 && letter != '_') break;
    rule += static_cast<char>(std::tolower(letter));
  }
  return rule;
}

std::vector<std::string> words_in(std::string_view text) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

constexpr std::pair<std::string_view, std::string_view> support_functions[] = {
    // Brings a number into the range of a real. It is exact, so no error in a last bit is lost.
    {"wrap(", "static double wrap(double y) { return y - 4 * rint(0.25 * y); }\n"},
    // The same for an extreme, whose exponent and sign must show too.
    {"tame(",
     "static double tame(double y) { int e; return isnan(y) ? 0.3 : isinf(y) || y == 0 ? "
     "copysign(y == 0 ? 0.1 : 1.9, y) : (y = frexp(y, &e), y + e * 0x1p-11); }\n"},
    {"bits(",
     "static long bits(double y) { union { double y; long n; } both = {y}; return both.n; }\n"},
    {"weigh(",
     "static double weigh(Cell c) { return c.x + 3 * c.f + c.n % 11 + 0.1 * (c.k % 13) + c.on; "
     "}\n"}};

}  // namespace

std::string substitute(std::string_view text,
                       const std::vector<std::pair<std::string_view, std::string>>& values) {
  std::string result(text);
  for (const auto& [key, value] : values) {
    for (auto at = result.find(key); at != nowhere; at = result.find(key, at + value.size())) {
      result.replace(at, key.size(), value);
    }
  }
  return result;
}

std::string support_for(std::string_view source) {
  std::string text;
  for (const auto& [call, definition] : support_functions) {
    if (source.find(call) != nowhere) text += definition;
  }
  return text;
}

Grammar::Grammar(Choices& choices) : choices_(choices) {
  add_reals();
  add_math();
  add_wholes();
  add_conditions();
  add_indices();
  add_statements();
}

void Grammar::add(const std::string& rule, std::string alternative) {
  rules_[rule].push_back(std::move(alternative));
  added_.push_back(rule);
}

void Grammar::add_all(const std::string& rule, std::initializer_list<const char*> alternatives) {
  for (const char* alternative : alternatives) add(rule, alternative);
}

void Grammar::add_some(const std::string& rule, std::initializer_list<const char*> alternatives) {
  for (const char* alternative : alternatives) {
    if (choices_.percent(50)) add(rule, alternative);
  }
}

void Grammar::forget_since(std::size_t mark) {
  for (; added_.size() > mark; added_.pop_back()) rules_[added_.back()].pop_back();
}

std::string Grammar::expand(std::string_view pattern, bool may_draw, int depth) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '$') {
      const std::string rule = rule_at(pattern.substr(at + 1));
      text += expand_rule(rule, may_draw && std::isupper(pattern[at + 1]) != 0, depth);
      at += rule.size();
    } else if (pattern[at] == '`') {
      const std::size_t end = pattern.find('`', at + 1);
      text += choices_.among(words_in(pattern.substr(at + 1, end - at - 1)));
      at = end;
    } else {
      text += pattern[at];
    }
  }
  return text;
}

bool Grammar::is_usable(std::string_view alternative, bool may_draw) {
  if (!may_draw && alternative.find("(s)") != nowhere) return false;
  for (auto at = alternative.find('$'); at != nowhere; at = alternative.find('$', at + 1)) {
    if (rules_[rule_at(alternative.substr(at + 1))].empty()) return false;
  }
  return true;
}

std::string Grammar::expand_rule(std::string rule, bool may_draw, int depth) {
  // The deeper an expression is, the likelier it ends in a leaf.
  if (rules_.contains(rule + "_leaf")) {
    if (choices_.percent(25 + 35 * depth)) rule += "_leaf";
    ++depth;
  }
  std::string alternative;
  // This ends, because a rule that is not empty has an alternative that is always usable.
  do {
    alternative = choices_.among(rules_.at(rule));
  } while (!is_usable(alternative, may_draw));
  return expand(alternative, may_draw, depth);
}

void Grammar::add_reals() {
  add("digit", "`1 2 3 4 5 6 7 8 9`");
  add("number", "`0 0 1 -0 -0 -1`.$digit$digit");
  add_all("double_place", {"r0", "r1"});
  add_all("real_place", {"r0", "r1", "r2"});
  add_all("source", {"s->param.a", "uniform(s)", "(4 * uniform(s) - 2)"});
  // Variables that start the same in every sample may part ways later.
  add_all("real_start", {"$number", "$Source", "$Source"});
  add_all("real_leaf", {"$Real_place", "$Real_place", "$Real_place", "$Source"});
  add_some("real_leaf", {"(2 * uniform(s) - 1)", "(0.2 * normal(s))", "wrap(sum)",
                         "wrap(s->out.y0)", "(0.1 * ($counter % 20))"});
  add_all("real", {"wrap($Wide)", "wrap($Wide)", "(0.5 * ($Real `+ - *` $real))"});
  add_some("real", {"`sin cos`(3 * $Wide)", "`atan tanh`($Wide)", "`fmin fmax`($Real, $real)",
                    "($Condition ? $Real : $Real)", "(-($Real))", "(float)$Real",
                    "(0.01 * ($Whole % 200))", "sin((`double float`)$Whole)", "$Extreme_math"});
  add_all("wide_leaf",
          {"$Real_leaf", "($Real_leaf `+ - *` $real_leaf)", "($Real_leaf `+ *` $number)"});
  add_some("wide_leaf", {"normal(s)", "(-log(uniform(s)))"});
  add_all("wide", {"$Real", "($real `+ - *` $Real)", "$Common_math", "$Other_math"});
  add_some("wide", {"($Wide `+ -` $wide)", "($real * $real + $Real)", "$Common_math", "$Other_math",
                    "($Real / (0.5 + fabs($real)))", "((float)$Real `+ - *` (float)$real)",
                    "((float)$Real / (2.5f + (float)$real))"});
}

void Grammar::add_math() {
  add_all("common_math",
          {"exp($Real)", "log(0.01 + fabs($Wide))", "sqrt(fabs($Wide))", "`sin cos`($Wide)",
           "pow(0.1 + fabs($Real), $real)", "pow($Real, `2 3`)", "floor(3 * $Real)"});
  add_all("other_math",
          {"`exp2 expm1 sinh cosh asinh`($Real)", "`cbrt erf erfc abs`($Wide)",
           "`log2 log10 log1p lgamma tgamma`(0.1 + fabs($Real))", "`asin acos atanh`(0.45 * $Real)",
           "tan(0.7 * $Real)", "acosh(1 + fabs($Wide))", "normal_quantile(0.5 + 0.24 * $Real)",
           "`ceil trunc round rint nearbyint`(3 * $Real)",
           "`hypot atan2 fdim copysign nextafter`($Real, $real)",
           "`fmod remainder`(5 * $Real, 0.3 + fabs($real))", "fma($real, $Real, $real)",
           "`ldexp scalbn`($Real, (int)($whole % 4))", "`sinf cosf expf fabsf floorf`($Real)",
           "`sqrtf logf`(2.1 + $Real)", "powf(2.5 + $Real, $real)"});
  add_all("extreme", {"($Real * `1e6 1e15 1e22 1e300 400 0.0 0x1p-1060 1e-300`)",
                      "($Condition ? $Real : $real * `1e9 1e300 0.0 0x1p-1070`)",
                      "($Condition ? $Real : `0.0 -0.0 1.0 INFINITY -INFINITY NAN`)",
                      "ldexp($Real, (int)($whole % 1100))", "$Wide"});
  add_all("extreme_math",
          {"tame(`sin cos tan`($Extreme))", "tame(`exp log sqrt`($Extreme))",
           "tame(`exp2 expm1 log2 log10 log1p cbrt asin acos atan sinh cosh tanh asinh acosh atanh "
           "erf erfc lgamma tgamma normal_quantile floor ceil trunc round rint`($Extreme))",
           "tame(`pow pow hypot atan2 fmin fmax fdim fmod remainder copysign nextafter`($Extreme, "
           "$extreme))",
           "tame($Extreme `+ - *` $extreme)"});
}

void Grammar::add_wholes() {
  add_all("whole_type", {"int", "long", "short", "char", "unsigned", "unsigned char",
                         "unsigned short", "unsigned long"});
  add_all("whole_place", {"w0", "w1"});
  add_all("whole_start",
          {"$digit", "(int)s->param.n", "(int)(1000 * uniform(s))", "(int)(100 * normal(s))"});
  add_all("whole_leaf", {"$Whole_place", "$Whole_place", "$counter", "(int)(100 * $Real_leaf)"});
  add_some("whole_leaf", {"hash", "(int)s->param.n", "(long)(1e15 * uniform(s))"});
  add_all("whole", {"($Whole `+ - * ^` $whole)", "($Whole * `3 37 1000003` + $digit)"});
  add_some("whole", {"($whole `& |` $Whole)", "(`- ~`($Whole))", "($whole_type)$Whole",
                     "($Whole `/ %` `2 3 7 16 -5 1000`)", "($Whole `/ %` (1 + ($whole & 15)))",
                     "($Whole >> `1 3 7`)", "($Whole >> ($whole & 7))",
                     "($Condition ? $Whole : $Whole)", "((unsigned)$Whole `<< >>` ($whole & 31))",
                     "((unsigned long)$Whole `<< >>` ($whole & 63))", "($Whole + $condition)",
                     "$Bit_count", "$Conversion", "$Conversion", "bits($Wide)"});
  add_all("conversion",
          {"(`char short int`)(60 * $Real)", "(long)(4e18 * $Real)", "(int)(1e9f * (float)$Real)",
           "(unsigned)(2e9 * fabs($Real))", "(unsigned long)(9e18 * fabs($Real))",
           "`lround llround lrint`(50 * $Wide)", "abs((short)$Whole)",
           "`labs llabs`((long)(int)$Whole)"});
  add_all("bit_count",
          {"__builtin_`popcount popcountl parity parityl`($Whole)",
           "__builtin_`clz clzl ctz ctzl`($Whole | 256)", "__builtin_bswap`16 32 64`($Whole)",
           "__builtin_rotate`left right``8 16 32 64`($Whole, $whole)"});
}

void Grammar::add_conditions() {
  add_all("condition_leaf",
          {"($Real_leaf `< > <= >=` `0.0 0.2 0.5`)", "($Real_place `< >` $real_leaf)",
           "(uniform(s) < 0.`3 5 7`)", "($Whole_leaf % `2 3` `== !=` 0)", "$Flag_place"});
  add_all("condition", {"($Real `< >` $real)", "($Condition `&& ||` $Condition)"});
  add_some("condition",
           {"(!$Condition)", "($Condition `& | ^ ==` $condition)", "($Whole `< >= !=` $whole)",
            "($Condition `&& ||` normal(s) > $real)", "(uniform(s) < 0.5 `&& ||` $Condition)",
            "(_Bool)($Whole & `1 4 6`)", "(s->param.a > 0)", "($counter `== != >` `0 1 2`)",
            "__builtin_expect($Condition, `0 1`)",
            "(`isnan isinf isfinite signbit`($Extreme) != 0)", "($Extreme `< >= == !=` $extreme)"});
  // A jump that most samples took would leave little of the model to be run.
  add_all("seldom", {"(uniform(s) < 0.`03 1 2`)", "($Condition && uniform(s) < 0.2)",
                     "($Whole % 11 == 5)", "($Real_place > 1.3)", "(normal(s) > 1.5)"});
}

void Grammar::add_indices() {
  for (const int length : array_lengths) {
    const std::string rule = "index" + std::to_string(length);
    add(rule, std::to_string(choices_.below(length)));
    for (const char* pattern :
         {"`0 1 LAST`", "(int)(LENGTH * uniform(s))", "(int)((unsigned)$Whole % LENGTH)",
          "(int)(0.49 * LENGTH * fabs($Real_leaf))", "((int)s->param.n % LENGTH)",
          "($counter % LENGTH)"}) {
      add(rule, substitute(pattern, {{"LENGTH", std::to_string(length)},
                                     {"LAST", std::to_string(length - 1)}}));
    }
  }
}

void Grammar::add_statements() {
  // Most statements add to a variable, so that its history still shows in the outputs.
  add("output", "s->out.y0");
  add_all("statement", {"sum `+= -=` $Wide;", "hash = 31 * hash + $Whole;", "$Update", "$Update",
                        "$Special", "$Array_statement", "$Array_statement", "$Array_statement",
                        "$Call", "$Call", "$Tally", "$Tally", "$output += $Wide;"});
  add_all("update", {"r0 = wrap(r0 + $Wide);", "r1 = wrap($Wide - r1);", "$Cell_statement",
                     "$whole_place `+= -= ^=` $Whole;"});
  add_some("update", {"r2 = 0.5 * (r2 + $Real);", "$real_place = $Real;", "$Whole_place`++ --`;",
                      "w0 = 5 * w0 + $Whole;", "$flag_place `= ^=` $Condition;",
                      "{ double *p = $Condition ? &$Double_place : &r1; *p = wrap(*p + $Wide); }",
                      "{ const double t = r0; r0 = r1; r1 = t; }",
                      "{ const double t = r0; r0 = r1; r1 = r2; r2 = t; }",
                      "{ const long t = w0; w0 = w1; w1 += t; }"});
  add("special", "if ($Condition) sum += `uniform normal`(s);");
  // Rejection sampling, and functions that write through a pointer.
  add_some("special", {"{ double u, v; do { u = 2 * uniform(s) - 1; v = 2 * uniform(s) - 1; } "
                       "while (u * u + v * v >= 1); sum += u; $Real_place = v; }",
                       "{ double t; while (fabs(t = normal(s)) > 1) hash++; sum += t * $Real; }",
                       "{ double t; sum += modf(3 * $Wide, &t); hash += (long)t; }",
                       "{ int n; sum += frexp($Wide, &n); hash += n; }"});
  // Each of these would go wrong if it ran where its guard is false.
  add_some("special",
           {"{ const $whole_type d = $Whole & 3; if (d) hash += $Whole `/ %` d; }",
            "{ const long d = $Whole & 6; hash += d != 0 && $Whole % d == 1; }",
            ("{ const int d = (int)($Whole & 3) - 2, n = d == -1 ? -2147483647 - 1 : $Whole; "
             "hash += d < -1 || d > 0 ? n `/ %` d : 7; }"),
            "{ const double t = floor($Real); sum += t != 0 ? $Wide / t : 0.5; }",
            "{ const double t = $Real; sum += t > 0 ? `log sqrt`(t) : t; }",
            "{ const double t = $Extreme; if (fabs(t) < 1e9) hash += (int)t; }",
            "{ const unsigned n = $Whole & 63; hash += n < 32 ? (unsigned)$Whole << n : n; }",
            "{ const unsigned n = $Whole & 5; hash += n ? __builtin_`clz ctz`(n) : 40; }"});
}

}  // namespace dicemill::random_models
