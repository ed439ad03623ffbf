# `make demo` and `make test` set up whatever is missing, in .venv. With a ROS distribution sourced
# they use it. Without one they use ROS 2 wheels from PyPI.

PYTHON ?= python3
SHELL := bash
.DELETE_ON_ERROR:
.PHONY: demo test lint bench setup clean

ifdef ROS_DISTRO
  VENV_FLAGS := --system-site-packages
  ROS_PACKAGES := $(shell $(PYTHON) tools/numpy_pin.py)
  EXTRAS := test
  RUN := source .venv/ros/local_setup.bash && PYTHONPATH="$(CURDIR):$$PYTHONPATH" exec
else
  ROS_PACKAGES := -r tools/ros-wheels.txt
  EXTRAS := test,oracles
  RUN := exec
  UNSERVED := $(filter-out Linux-x86_64,$(shell uname -s)-$(shell uname -m))
endif
ROS := $(or $(ROS_DISTRO),wheels)

demo: setup
	@$(RUN) .venv/bin/humanik demo $(if $(MOTION),--motion "$$MOTION") $(if $(SOURCE),--source "$$SOURCE") $(if $(EDIT),--edit) $(if $(ROBOT),--robot "$$ROBOT")

test: setup .venv/test-tools
	$(RUN) .venv/bin/python -m pytest -n 2 --dist loadgroup $(ARGS)

lint: setup .venv/test-tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

bench: setup .venv/test-tools .venv/peers
	export PYTHONPATH="test:$$PYTHONPATH" OMP_NUM_THREADS=1; $(RUN) .venv/bin/python -m benchmarks.$(or $(NAME),speed) $(ARGS)

setup: .venv/compiled

clean:
	rm -rf .venv

# A venv made for another ROS is of no use, so its name is the stamp.
.venv/for-$(ROS):
	$(if $(UNSERVED),$(error The ROS 2 wheels are only for Linux-x86_64, and this is $(UNSERVED). Source a ROS distribution first, or run `pip install .` for the library without ROS))
	$(PYTHON) -m venv --clear $(VENV_FLAGS) .venv
	@# The pip of Python 3.10 searches without end for test tools that fit.
	.venv/bin/pip install "pip>=23.2"
	touch $@ .venv/COLCON_IGNORE

.venv/libraries: .venv/for-$(ROS) pyproject.toml tools/ros-wheels.txt
	.venv/bin/pip install --editable . torch==2.13.0 colcon-cmake colcon-ros colcon-bash colcon-output colcon-package-selection $(ROS_PACKAGES)
	touch $@

.venv/test-tools: .venv/libraries
	.venv/bin/pip install --editable ".[$(EXTRAS)]" $(ROS_PACKAGES)
	touch $@

.venv/peers: .venv/test-tools
	.venv/bin/pip install --editable ".[peers]"
	touch $@

.venv/messages: .venv/libraries CMakeLists.txt package.xml tools/build_messages.py $(wildcard msg/*)
	.venv/bin/python tools/build_messages.py
	touch $@

# The caches are keyed by the source, so an update needs this again.
.venv/compiled: .venv/messages $(shell find humanik_ros -name '*.py')
	.venv/bin/humanik prepare
	touch $@
