"""Measure the reward that a naive policy collects on two cart-poles."""

import gymnasium as gym
import numpy as np


def collect(envs, steps):
    observations, _ = envs.reset(seed=5)
    total = np.zeros(envs.num_envs)
    for _ in range(steps):
        actions = (observations[:, 2] > 0).astype(int)
        observations, rewards, *_ = envs.step(actions)  # <- changes
        total += rewards
    return total


envs = gym.vector.SyncVectorEnv([lambda: gym.make("CartPole-v1")] * 2)
total = collect(envs, 120)
envs.close()
print("reward per environment:", total.tolist())
