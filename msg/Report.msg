# What became of one demonstration.

string USED=used
string TRIMMED=trimmed
string REJECTED=rejected

string FOLLOWED=followed
string CONFLICTING=conflicting
string SET_ASIDE=set aside
string NOT_FOLLOWED=not followed

std_msgs/Header header

# A kept demonstration is named "trip NUMBER".
string name
string outcome
string reason

# What the forget service takes. 0 for a rejected demonstration.
uint32 number

# True once the demonstration and the new model are safe on disk.
bool saved

# By how much the teacher's route lost to the loss-augmented plan before the step.
float32 slack

# How many steps the model has taken now.
uint32 model_steps

# What the planner now does with the trip: one of the second group of constants. Empty if it was not kept.
string state
bool followed

# Mean metres between the trip and the plan between its ends; NaN if there is no plan.
float32 distance

# True if this replaces an earlier report of the same number, because the state has changed.
bool revised
