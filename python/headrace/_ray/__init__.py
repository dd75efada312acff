"""Runs the steps before `on_ray` on Ray's actors. Ray is imported only when it is used."""
