"""Two short reviews in each of many scripts, model-written: one about a battery, one about a delivery."""

REVIEWS = {
    "German": ["Der Akku hält leider nur einen halben Tag.", "Die Lieferung kam viel zu spät an."],
    "Spanish": ["La batería solo dura medio día.", "El paquete llegó tarde y estaba dañado."],
    "Vietnamese": ["Pin chỉ dùng được nửa ngày.", "Giao hàng quá chậm và hộp bị hỏng."],
    "Russian": ["Батарея держит только полдня.", "Доставка сильно опоздала."],
    "Greek": ["Η μπαταρία κρατάει μόνο μισή μέρα.", "Το δέμα έφτασε πολύ αργά."],
    "Arabic": ["البطارية تدوم نصف يوم فقط.", "وصل الطرد متأخرًا جدًا."],
    "Hebrew": ["הסוללה מחזיקה רק חצי יום.", "המשלוח הגיע מאוחר מאוד."],
    "Hindi": ["बैटरी सिर्फ़ आधे दिन चलती है।", "डिलीवरी बहुत देर से हुई।"],
    "Bengali": ["ব্যাটারি মাত্র আধা দিন চলে।", "ডেলিভারি অনেক দেরিতে এসেছে।"],
    "Tamil": ["பேட்டரி அரை நாள் மட்டுமே நீடிக்கிறது.", "விநியோகம் மிகவும் தாமதமாக வந்தது."],
    "Telugu": ["బ్యాటరీ సగం రోజు మాత్రమే వస్తుంది.", "డెలివరీ చాలా ఆలస్యంగా వచ్చింది."],
    "Georgian": ["ბატარეა მხოლოდ ნახევარი დღე ძლებს.", "ამანათი ძალიან გვიან მოვიდა."],
    "Amharic": ["ባትሪው የሚቆየው ግማሽ ቀን ብቻ ነው።", "እቃው በጣም ዘግይቶ ደረሰ።"],
    "Korean": ["배터리가 반나절밖에 안 가요.", "배송이 너무 늦었어요."],
    "Thai": ["แบตเตอรี่ใช้ได้แค่ครึ่งวัน", "จัดส่งช้ามากและกล่องเสียหาย"],
    "Chinese": ["电池只能用半天，充电也很慢。", "快递送得太晚了，包装也坏了。"],
    "Japanese": ["バッテリーが半日しか持ちません。", "配達がとても遅かったです。"],
}
UNSPACED = {"Thai", "Chinese", "Japanese"}
