# What became of one demonstration.

string USED=used
string TRIMMED=trimmed
string REJECTED=rejected

std_msgs/Header header

string name
string outcome
string reason

# What the forget service takes. 0 for a rejected demonstration.
uint32 number

# True once the demonstration and the new model are safe on disk.
bool saved

# By how much the teacher's route lost to its strongest rival before the step.
float32 slack

# How many steps the model has taken now.
uint32 model_steps
