"""Statistics, and the updates that use them: ML, MAP, MMI and gradients."""
