"""The figures of Hase, Xie and Bansal (NeurIPS 2021), from the authors' talk."""

# In points: sufficiency of Standard and CT models, then comprehensiveness of the same.
SCORES = {
    "snli": {
        "lime": (20.00, 27.08, 82.18, 75.34),
        "integrated_gradients": (43.76, 32.91, 34.01, 43.22),
        "anchors": (11.93, 30.96, 55.72, 48.86),
        "gradient_search": (17.55, 33.98, 53.15, 49.36),
        "taylor_search": (6.91, 28.00, 73.20, 66.76),
        "ordered_search": (-1.45, 15.06, 87.78, 84.67),
        "random_search": (-1.54, 15.38, 87.36, 84.63),
        "parallel_local_search": (-1.65, 14.16, 87.95, 86.18),
    },
    "fever": {
        "lime": (-0.24, 0.39, 33.86, 22.06),
        "integrated_gradients": (9.72, 4.99, 17.81, 13.69),
        "anchors": (6.19, 6.36, 20.82, 11.94),
        "gradient_search": (0.66, 2.63, 19.26, 11.44),
        "taylor_search": (4.17, 4.20, 24.51, 15.62),
        "ordered_search": (-1.26, -0.01, 31.79, 18.90),
        "random_search": (-1.51, -1.24, 32.47, 18.84),
        "parallel_local_search": (-2.04, -3.66, 37.72, 24.07),
    },
    "sst2": {
        "lime": (1.98, 5.92, 52.42, 45.75),
        "anchors": (3.44, 17.69, 30.03, 24.19),
        "taylor_search": (0.09, 5.02, 45.65, 38.91),
        "ordered_search": (-0.91, 2.69, 56.24, 49.21),
        "random_search": (-0.91, 2.70, 56.11, 48.98),
        "parallel_local_search": (-0.91, 2.68, 56.28, 49.25),
        "exhaustive_search": (-0.91, 2.68, 56.29, 49.26),
    },
}
