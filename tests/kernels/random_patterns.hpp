// The arrays, loops and helper functions of random models, as patterns for the Grammar.
// A word in capitals, or #, is replaced before a pattern is expanded.
#pragma once

namespace dicemill::random_models {

/// What an array can hold.
struct Element {
  const char* type;
  /// The rule for its variables, and patterns for a value without and with draws.
  const char* place;
  const char* pure;
  const char* drawn;
  /// A cheap value that differs with the index k.
  const char* fill;
  /// Followed by a value in parentheses, it folds that into the result. The order counts.
  const char* fold;
};

constexpr Element real_element(const char* type) {
  return {type, "real_place", "$real", "$Real", "0.5 * r0 + 0.001 * k", "sum = -0.999 * sum + "};
}

constexpr Element whole_element(const char* type) {
  return {type, "whole_place", "$whole", "$Whole", "w0 + 7 * k", "hash = 31 * hash + "};
}

inline constexpr Element cell_element = {"Cell",
                                         "cell_place",
                                         "$cell",
                                         "$Cell",
                                         "(Cell){.x = r0, .n = w0 + k}",
                                         "sum = -0.999 * sum + weigh"};

inline constexpr Element plain_elements[] = {
    real_element("double"),
    real_element("double"),
    real_element("double"),
    real_element("float"),
    whole_element("int"),
    whole_element("long"),
    whole_element("short"),
    whole_element("char"),
    whole_element("unsigned"),
    {"_Bool", "flag_place", "$condition", "$Condition", "(w0 + k) % 3", "hash = 31 * hash + "}};

/// ROW is an array or one of its rows, with LENGTH elements. PART is a small length, at most
/// LENGTH.
inline constexpr const char* array_statements[] = {
    "ROW[$IndexLENGTH] = PURE;",
    "ROW[$indexLENGTH] = DRAWN;",
    "FOLD(ROW[$IndexLENGTH]);",
    "{ TYPE *p = &ROW[$IndexLENGTH], *q = &ROW[$IndexLENGTH], t = *p; *p = *q; *q = t; }",
    "{ const long n = $Condition ? $IndexLENGTH : $Whole; "
    "if (n >= 0 && n < LENGTH) { FOLD(ROW[n]); ROW[n] = DRAWN; } }",
    "for (TYPE *p = ROW, *end = p + $IndexPART; p <= end; p++) { FOLD(*p); *p = DRAWN; }",
    "{ const TYPE *first = ROW, *p = first + $IndexLENGTH; "
    "while (p != first && uniform(s) < 0.7) FOLD(*--p); }",
    "memset(ROW, 0, $IndexPART * sizeof(TYPE));",
    "{ TYPE t[PART]; memcpy(t, ROW, sizeof t); FOLD(t[$IndexPART]); }"};

/// For an array with a TWIN of the same shape, and a CURSOR that points to one of the two.
inline constexpr const char* twin_statements[] = {
    "{ TYPE *p = $Condition ? ROW : TWIN; FOLD(p[$IndexLENGTH]); p[$indexLENGTH] = DRAWN; }",
    "{ CURSOR = $Condition ? ROW : TWIN; FOLD(CURSOR[$IndexLENGTH]); }",
    "{ CURSOR[$indexLENGTH] = DRAWN; CURSOR = CURSOR == TWIN ? ROW : TWIN; }",
    "memcpy(ROW, TWIN, PART * sizeof(TYPE));", "memcpy(TWIN, ROW, $IndexPART * sizeof(TYPE));"};

/// A loop with the counter #. No loop counts at the end of its body, which `continue` would skip.
struct LoopForm {
  const char* head;
  const char* tail;
  /// In the body, # is from 0 to LENGTH, or else to LENGTH - 1 (but 0 is always possible).
  bool reaches_length = false;
};

inline constexpr LoopForm loop_forms[] = {
    {"for (int # = 0; # < LENGTH; #++) {", "}"},
    {"for (`int long unsigned short` # = 0, #end = LENGTH; # < #end; #++) {", "}"},
    {"for (int # = LENGTH - 1; # >= 0; # -= `1 1 2`) {", "}"},
    {"int #; for (# = 0; # < LENGTH && !$Seldom; #++) {", "} hash += #;"},
    {"int # = 0; for (; # < LENGTH; # += 1 + $Condition) {", "} sum += #;"},
    {"int # = LENGTH; while (#-- > 0) {", "} hash += #;"},
    {"int # = 0; while (1) { if (++# > LENGTH) break;", "} hash += #;", true},
    {"int # = 0; do {", "} while (++# < LENGTH); hash += #;"},
    {"int # = 0; do {", "} while (++# < LENGTH && $Condition); sum += #;"}};

/// These have no limit, but end after about two rounds whatever the body does.
inline constexpr LoopForm open_loop_forms[] = {
    {"int # = 0; while (uniform(s) < 0.65) { #++;", "} hash += #;"},
    {"int # = 0; do { #++;", "} while (uniform(s) > 0.5 + 0.1 * $real);"},
    {"int # = 0; for (double #t = 0; #t < 1; #t -= log(uniform(s))) { #++;", "} sum += #;"}};

inline constexpr LoopForm backward_goto = {"int # = 0; #again: {",
                                           "} if (++# < LENGTH && !$Seldom) goto #again;"};

inline constexpr LoopForm entered_loop = {
    "int # = 0; if ($Condition) goto #inside; for (; # < LENGTH; #++) { $Statement #inside:;",
    "} hash += #;"};

/// How a helper returns its result, and how its CALL uses that.
struct HelperResult {
  const char* type;
  const char* exit;
  const char* use;
};

// The last of these, and of the parameters below, needs the type Cell.
inline constexpr HelperResult helper_results[] = {
    {"double", "return wrap(sum + r0 + r1 + r2 + (hash + w0 + w1) % 7);", "sum += CALL;"},
    {"long", "return hash + w0 + w1 + (long)(1e6 * (sum + r0 + r1 + r2));", "hash += CALL;"},
    {"void", "{ $output += sum + r0 + r1 + r2 + (hash + w0 + w1) % 7; return; }", "CALL;"},
    {"Cell", "return (Cell){.x = wrap(sum + r0 + r1), .f = r2, .n = hash, .k = w0 + w1};",
     "{ const Cell t = CALL; sum += weigh(t); $Cell_place = t; }"}};

/// A helper's last parameters, their arguments, and the variable that they give its body.
struct HelperParameter {
  const char* declaration;
  const char* argument;
  const char* rule;
  const char* place;
  /// The body starts with this, so that the parameter is sure to matter.
  const char* use;
};

inline constexpr HelperParameter helper_parameters[] = {
    {"float f", "$real", "real_place", "f", "sum += f;"},
    {"double *out", "&$double_place", "real_place", "(*out)", "*out = wrap(*out + $Wide);"},
    {"int *count", "&w0", "whole_place", "(*count)", "*count += $Whole;"},
    {"double *list, unsigned size", "$span", "real_place", "list[(unsigned)$Whole % size]",
     "list[size - 1] = wrap(list[0] + $Wide);"},
    {"Cell given", "$cell", "cell_place", "given", "sum += weigh(given);"},
    {"Cell *cell", "&$cell_place", "cell_place", "(*cell)", "cell->n += $Whole;"}};

}  // namespace dicemill::random_models
