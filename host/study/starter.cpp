#include "acflow/starter.hpp"

namespace acflow {
namespace {

constexpr std::string_view starter_opening =
    R"toml(# An acflow model. It runs as it stands; replace its story with yours, one step at a time.
#
#   acflow check FILE        is it valid, and does the theory apply?
#   acflow equilibria FILE   where can it come to rest, and why?
#   acflow basins FILE       where does it end, and from what share of the starts?
#
# THE QUESTION. acflow fits where an agent learns from a population that its own choices reshape. Here a
# shop learns whether to offer discounts, and discounts turn regular customers into bargain hunters, who buy
# nothing without one. Does the shop get locked into discounting?
#
# Know this first: the agent is myopic. Its critic fits the immediate reward, with no discount factor and no
# bootstrapping, so the actor need not find the policy that is best in the long run.
name = "Discounts and bargain hunters"

# 1. STATES: the kinds of individual that the agent tells apart, or that respond differently.
#    The law `mu` is the share of the population in each.
states = ["newcomer", "regular", "hunter"]

# 2. ACTIONS: what the agent can do to one individual. Every row below has one entry for each, in this order.
actions = ["full_price", "discount"]

# 3. LEVERS: the numbers that you will want to vary, with `--set margin=2` or `sweep --vary margin=1:4:13`.
#    Wherever a number stands below, a string may hold an expression over these, such as "margin / 2".
[parameters]
margin = 3.0   # what a regular customer brings at full price
bargain = 3.0  # what a bargain hunter brings with a discount
habit = 2.0    # how strongly discounts turn regulars into hunters

# If a state lacks some action, list those that it has:
# [available]
# newcomer = ["full_price"]

# 4. REWARDS: the mean immediate reward for each action in each state.
[rewards]
newcomer = [0.5, 0.5]
regular = ["margin", 0]
hunter = [0, "bargain"]

# 5. ACTOR FEATURES: what the policy can express. It is a softmax of theta . features / temperature.
#    Equal rows, as here, make one policy for everyone: theta1 > 0 favours the discount. For a second axis, write
#    a list for each action, as in [[-1, 0], [1, 0]]. `features = "tabular"` under [actor] frees every pair.
[actor.features]
newcomer = [-1, 1]
regular = [-1, 1]
hunter = [-1, 1]

# 6. CRITIC FEATURES: what the agent's estimate of the reward, w . features, can express. The estimate is
#    added to the reward in the actor's update. Zeros turn the critic off.
[critic.features]
newcomer = [-1, 1]
regular = [-1, 1]
hunter = [-1, 1]

)toml";

constexpr std::string_view starter_chain =
    R"toml(# 7. THE POPULATION moves by a chain or by a closure. Take a chain if you know how individuals move
#    under each action. If you know only where the population settles under a policy, `acflow new --kind closure`.
#    Each line is from.to = a jump rate for each action. Jumps that are not listed have rate 0.
#    [chain.probabilities] takes transition probabilities instead, self-loops included.
[chain.rates]
newcomer.regular = [1.0, 0.2]
newcomer.hunter = [0.2, 1.0]
regular.hunter = [0.05, "habit"]
hunter.regular = [1.5, 0.05]
regular.newcomer = [0.1, 0.1]
hunter.newcomer = [0.1, 0.1]

# 8. CONSTANTS. Each is 1 unless given, and each can be set by its dotted name, as `--set actor.radius=2`.
[chain]
timescale = 0.5  # small: the population follows the policy at once. `acflow fastslow` says when that is safe

)toml";

constexpr std::string_view starter_closure =
    R"toml(# 7. THE POPULATION moves by a closure or by a chain. Take a closure if you know where the population
#    settles under each policy. If you know how individuals move under each action, `acflow new --kind chain`.
#    The shares may use theta1, theta2, ...; over the whole box they must not be negative, and must sum to 1.
[closure.law]
newcomer = "0.1"
regular = "0.9 * sigmoid(-habit * theta1)"
hunter = "0.9 * sigmoid(habit * theta1)"

# 8. CONSTANTS. Each is 1 unless given, and each can be set by its dotted name, as `--set actor.radius=2`.
[closure]
rate = 2.0  # large: the population follows the policy at once. `acflow fastslow` says when that is safe

)toml";

constexpr std::string_view starter_closing = R"toml([actor]
temperature = 1.0  # the weight of entropy: high keeps the policy mixed, low makes it decisive
radius = 1.0       # theta stays in [-radius, radius]. An actor held at such a wall is locked in
rate = 1.0         # the actor's learning rate

[critic]
regularization = 1.0  # shrinks w towards 0
rate = 1.0            # the critic's learning rate

# 9. STARTS. A basin fraction is a share of this region. By default it is the whole box, the ball that every
#    critic enters, and all laws. To start as a fresh agent would, with an empty critic and a known population:
# [region]
# w = 0
# mu = [0.2, 0.6, 0.2]
)toml";

constexpr std::string_view starter_ode =
    R"toml(# A plain ODE for acflow. It runs as it stands; replace its story with yours.
#
#   acflow equilibria FILE   where can it come to rest?
#   acflow basins FILE       where does it end, and from what share of the starts?
#
# THE QUESTION. A damped particle moves in a tilted double well. In which well does it come to rest?
name = "Tilted double well"

# 1. VARIABLES: the state of the system. Every input and output has them in this order.
variables = ["x", "v"]

# 2. LEVERS: the numbers that you will want to vary, with `--set tilt=0` or `sweep --vary tilt=0:0.5:11`.
[parameters]
damping = 0.5
tilt = 0.1

# 3. EQUATIONS: the derivative of each variable. They may use the parameters, pi, the time t,
#    + - * / ^ and exp log sqrt sin cos tanh sigmoid abs min max.
[equations]
x = "v"
v = "x - x^3 + tilt - damping * v"

# 4. STARTS. A basin fraction is a share of this region. Give each variable a range, or one fixed value.
[region]
x = [-2, 2]
v = [-2, 2]

# 5. PERIODS make a variable an angle, or say when forcing by t repeats:
# [periods]
# t = "2 * pi"
)toml";

}  // namespace

std::string starter_model(Starter kind) {
  if (kind == Starter::ode) return std::string(starter_ode);
  return std::string(starter_opening)
      .append(kind == Starter::chain ? starter_chain : starter_closure)
      .append(starter_closing);
}

}  // namespace acflow
