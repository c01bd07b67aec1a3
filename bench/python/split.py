"""Splits sentences into words. Gale and Storm both run this file."""
import pystorm


class Split(pystorm.Bolt):
    def process(self, tup):
        for word in tup.values[0].split(" "):
            self.emit([word])


Split().run()
