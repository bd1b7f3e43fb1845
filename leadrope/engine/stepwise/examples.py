"""Worked examples of steps. With only one set of functions among them, a model takes those for its own."""

_TRAVEL = '''def trains.search(city: str, seats: int = 1):
    """Find today's trains to a city."""
def convert(euros: float, currency: str):
    """Convert euros to a currency."""'''
_GARDEN = '''def find_plant(name: str):
    """Look up a plant by its name."""
def list_plants(bed: int):
    """List the plants in a bed."""
def soil_moisture(bed: int):
    """Measure a bed's moisture, in percent."""
def water_bed(bed: int, litres: float):
    """Water a bed."""
def remove_plant(plant_id: str):
    """Have a plant pulled up."""'''


def request(task: str, functions: str = "") -> str:
    return f"Here are your functions now:\n\n{functions}\n\n" * bool(functions) + f"Request: {task}"


# The user's turns and the model's, by turns.
EXAMPLES = (
    request("去巴黎的火车？8欧元是多少日元？", _TRAVEL),
    'Thought: I have all that both need.\nCall: trains.search(city="Paris")\nCall: convert(euros=8, currency="JPY")\n'
    "Wait.",
    'trains.search(city="Paris") gave 9:04\nconvert(euros=8, currency="JPY") gave 1290',
    "Thought: That is all.\nAnswer: 9:04，1290日元。",
    request("Book me a hotel."),
    "Thought: No function books hotels.\nAnswer: I cannot book a hotel.",
    request("Give the basil 3 litres, unless its soil is over 40%.", _GARDEN),
    'Thought: I lack the basil\'s bed, which find_plant gives.\nCall: find_plant(name="basil")\nWait.',
    'find_plant(name="basil") gave {"id": "P-17", "bed": 4, "height": 22}',
    "Thought: It is in bed 4. Before watering, I must check the soil.\nCall: soil_moisture(bed=4)\nWait.",
    "soil_moisture(bed=4) gave 55",
    "Thought: The soil is at 55.\nCompute: 55 > 40 = True\nThought: It is over 40, so it must not be watered.\n"
    "Answer: The basil's soil is at 55%, so I did not water it.",
    request("How much damper is bed 5 than that?"),
    "Thought: This asks for soil_moisture, and gives its bed.\nCall: soil_moisture(bed=5)\nWait.",
    "soil_moisture(bed=5) gave 72",
    "Thought: I have both.\nCompute: 72 - 55 = 17\nAnswer: Bed 5 is 17 points damper.",
    request("Pull up P-40, it has gone brown"),
    'Thought: This asks for remove_plant, and gives its plant_id.\nCall: remove_plant(plant_id="P-40")\nWait.',
    'remove_plant(plant_id="P-40") gave Removed',
    "Thought: That is all.\nAnswer: I removed P-40.",
    request("What is compost?"),
    "Thought: This needs no function.\nAnswer: Rotted plant matter that feeds the soil.",
    request("Water bed 1."),
    "Thought: water_bed needs litres, which only the user knows.\nAnswer: How many litres should bed 1 get?",
    request("How much water is in six cans of a litre and a half?"),
    "Thought: This needs no function, only a sum.\nCompute: 6 * 1.5 = 9\nAnswer: They hold 9 litres.",
    request("Get rid of the weeds in bed 7, and tell me how damp it is there"),
    "Thought: I lack the weeds' ids, which list_plants gives.\nCall: list_plants(bed=7)\nWait.",
    'list_plants(bed=7) gave [{"id": "P-3", "kind": "weed"}, {"id": "P-8", "kind": "crop"}, '
    '{"id": "P-9", "kind": "weed"}]',
    "Thought: P-3 is a weed, P-8 is not, P-9 is.\n"
    'Call: remove_plant(plant_id="P-3")\nCall: remove_plant(plant_id="P-9")\nWait.',
    'remove_plant(plant_id="P-3") gave Removed\nremove_plant(plant_id="P-9") gave Removed',
    "Thought: The weeds are gone. The moisture is left.\nCall: soil_moisture(bed=7)\nWait.",
    "soil_moisture(bed=7) gave 12",
    "Thought: That is all.\nAnswer: I removed two weeds, and bed 7 is at 12%.",
)
