#pragma once

#include "core/fields.h"
#include "modelkeep/reward_rule.h"

// Converts between RewardRule and the record `rule` that stores it.
namespace modelkeep::reservoir {

/// Validates the record as it reads it.
RewardRule read_rule(Fields& fields);

/// Does not validate.
[[nodiscard]] Record rule_fields(const RewardRule& rule);

}  // namespace modelkeep::reservoir
