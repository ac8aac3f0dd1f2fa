"""The suites that ship with kernelrace. Each entry point is the path of a TOML file."""

from pathlib import Path

QUICK = Path(__file__).with_name("quick.toml")
FULL = Path(__file__).with_name("full.toml")
DTW_STUDY = Path(__file__).with_name("dtw-study.toml")
DTW_PEERS = Path(__file__).with_name("dtw-peers.toml")
AHO_CORASICK_STUDY = Path(__file__).with_name("aho-corasick-study.toml")
AHO_CORASICK_PEERS = Path(__file__).with_name("aho-corasick-peers.toml")
SPMV_STUDY = Path(__file__).with_name("spmv-study.toml")
SPMV_PEERS = Path(__file__).with_name("spmv-peers.toml")
KNN_STUDY = Path(__file__).with_name("knn-study.toml")
KNN_PEERS = Path(__file__).with_name("knn-peers.toml")
SPMV_PREDICTION = Path(__file__).with_name("spmv-prediction.toml")
SCALING_STUDY = Path(__file__).with_name("scaling-study.toml")
GPU = Path(__file__).with_name("gpu.toml")
