"""The landmark model that locates and scores the four face parts."""
