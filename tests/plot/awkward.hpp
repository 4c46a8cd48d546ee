// Names that a careless figure or page would run, reformat or choke on.
#pragma once

#include <string>

namespace acflow::testing {

inline const std::string awkward_title = "<script>x</script> \"q\" 'r' `touch ran` $(touch ran)";
inline const std::string awkward_state = "=a_b^{c}";
inline const std::string awkward_action = "@m]]>&#x4;";

/// The two-audience model under those names, with one state in other scripts.
inline const std::string awkward_model = "name = '''" + awkward_title + R"('''
states = ["=a_b^{c}", "Жук 猫"]
actions = ["\\n 5%s", "@m]]>&#x4;"]
[actor.features]
"=a_b^{c}" = [-1, 1]
"Жук 猫" = [-1, 1]
[critic.features]
"=a_b^{c}" = [0, 1]
"Жук 猫" = [0, 1]
[rewards]
"=a_b^{c}" = [0, 1]
"Жук 猫" = [0, 1]
[closure.law]
"=a_b^{c}" = "0.5 + theta1 / 4"
"Жук 猫" = "0.5 - theta1 / 4"
)";

}  // namespace acflow::testing
