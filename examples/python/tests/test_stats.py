import unittest

import stats

print("Testing", stats.__file__)


class MedianTest(unittest.TestCase):
    def test_odd_count(self):
        self.assertEqual(stats.median([3, 1, 2]), 2)

    def test_even_count(self):
        self.assertEqual(stats.median([4, 1, 3, 2]), 2.5)
