"""The models. They check input and call the stages."""
